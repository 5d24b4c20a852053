"""A policy that folds the towel, from observations alone. Lengths are in m."""

import numpy as np
from numpy.typing import NDArray

from muslin.gym.towels import GRASP_RADIUS, KEYPOINTS, MAX_MOVE, PICKERS, WORKSPACE

# A corner is carried this share of its remaining way above the table, up to a height that leaves the far half lying.
SLOPE = 0.6
MAX_HEIGHT = 0.15
# It is let go this near to the far corner, and counts as folded a little further out.
RELEASE_DISTANCE = 0.004
FOLDED_DISTANCE = 0.08


def scripted_policy(observation: NDArray[np.float32]) -> NDArray[np.float32]:
    """The action for one observation, or the actions for a row of them each."""
    rows, points = np.atleast_2d(observation), 3 * KEYPOINTS**2
    corners = rows[:, :points].reshape(-1, KEYPOINTS, KEYPOINTS, 3)[:, :, [0, -1]]
    near, far = corners[:, -1], corners[:, 0]
    pickers = rows[:, points : -len(PICKERS)].reshape(near.shape)
    holds = rows[:, -len(PICKERS) :, None] > 0.5

    way = (far - near) * [1, 0, 1]
    left = np.linalg.norm(way, axis=2, keepdims=True)
    is_carrying = holds.all(axis=1, keepdims=True)
    is_folded = ~is_carrying & (left.max(axis=1, keepdims=True) < FOLDED_DISTANCE)
    lift = WORKSPACE[0, 1] + np.minimum(SLOPE * left, MAX_HEIGHT) - pickers[..., 1:2]
    # Pushed along while it is still flat, the towel would slide and not fold.
    speed = MAX_MOVE * (1 - lift.max(axis=1, keepdims=True) / MAX_HEIGHT).clip(0, 1)
    carrying = way * np.minimum(1, speed / left.max(axis=1, keepdims=True).clip(1e-9)) + lift * [0, 1, 0]
    reaching = np.where(holds, 0, near - pickers)
    move = np.where(is_folded, [0, MAX_MOVE, 0], np.where(is_carrying, carrying, reaching))

    has_arrived = left.max(axis=1, keepdims=True) < RELEASE_DISTANCE
    is_at_corner = np.linalg.norm(near - pickers, axis=2, keepdims=True) < 0.7 * GRASP_RADIUS
    closes = np.where(holds, ~has_arrived, is_at_corner & ~is_folded)
    actions = np.concatenate([move / MAX_MOVE, np.where(closes, 1, -1)], axis=2).clip(-1, 1)
    return actions.reshape(*observation.shape[:-1], -1).astype(np.float32)
