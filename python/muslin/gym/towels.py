"""The task of folding a towel in half, for a batch of worlds. Lengths are in m."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from muslin import Batch, Error, Scene

PICKERS = ("left", "right")
# The towel is that of the built-in scene, which has so many vertices a side. Every sixth is observed.
SIDE = 25
KEYPOINT_STRIDE = 6
KEYPOINTS = len(range(0, SIDE, KEYPOINT_STRIDE))
FRAMES_A_STEP = 4
EPISODE_STEPS = 100
# Along each axis in a step, which is 0.3 m/s.
MAX_MOVE = 0.02
GRASP_RADIUS = 0.02
# The corners of the box that the pickers keep to.
WORKSPACE = np.array([[-0.5, 0.012, -0.5], [0.5, 0.4, 0.5]])
# A thread of the towel is taut at this length, which is 5% more than at rest.
MAX_EDGE = 1.05 * 0.4 / (SIDE - 1)
# A dragged towel reaches no further from the origin.
REACH = 1.5
# A fold counts once it is this exact, and the towel is let go and slower than this, in m/s.
FOLD_TOLERANCE = 0.02
REST_SPEED = 0.05
FAILURE_REWARD = -1.0


class Outcome(NamedTuple):
    """Of one step, with an entry for each world."""

    reward: NDArray[np.float64]
    is_success: NDArray[np.bool_]
    has_failed: NDArray[np.bool_]


class Towels:
    """Two pickers over each towel. They are to lay its +Z half on its -Z half, and leave that one where it is."""

    def __init__(self, count: int, backend: str, threads: int | None, material: str | dict[str, Any] | None) -> None:
        tables = Scene.open("towel").to_dict()
        tables["camera"] = {"position": [0.4, 0.62, 0.72], "target": [0, 0.06, 0]}
        towel = tables["cloth"][0]
        del towel["pin"]
        if material is not None:
            towel["material"] = material
        towel["collision_groups"] = [0]
        for picker in tables["collider"][: len(PICKERS)]:
            del picker["key"]
            # They only attach the towel. Pressed on the table with no limit, they would squeeze it through.
            picker["collision_groups"] = [1]
        self._scene = Scene.from_dict(tables)
        self.batch = Batch([self._scene] * count, backend, threads=threads)
        self._goals = self._folded(self.batch.positions)
        self.errors = self._measure()
        self._first_errors = self.errors.copy()

    def reset(self, worlds: Sequence[int], generators: Sequence[np.random.Generator]) -> None:
        """Lays each of the towels anew, shifted and turned at random."""
        self.batch.reset(worlds, [self._sample(generator) for generator in generators])
        self._goals[worlds] = self._folded(self.batch.positions[worlds])
        self.errors = self._measure()
        self._first_errors[worlds] = self.errors[worlds]

    def step(self, actions: ArrayLike) -> Outcome:
        """An action has four numbers from -1 to 1 for each picker: its move, and then whether it grasps."""
        batch = self.batch
        commands = np.asarray(actions, dtype=np.float64)
        if commands.shape != (len(batch), 4 * len(PICKERS)) or not np.isfinite(commands).all():
            raise Error(f"action: give {4 * len(PICKERS)} finite numbers for each world; found {commands}")
        commands = commands.clip(-1, 1).reshape(len(batch), len(PICKERS), 4)
        for index, picker in enumerate(PICKERS):
            closes = commands[:, index, 3] > 0
            batch.release_grasp(picker, ~closes)
            batch.grasp(picker, GRASP_RADIUS, closes & ~batch.is_grasping(picker))
        starts = batch.collider_positions[:, : len(PICKERS)]
        ends = self._within_reach(starts, (starts + MAX_MOVE * commands[..., :3]).clip(*WORKSPACE))
        for frame in range(1, FRAMES_A_STEP + 1):
            for index, picker in enumerate(PICKERS):
                batch.move_collider(picker, (starts + (ends - starts) * (frame / FRAMES_A_STEP))[:, index])
            batch.step()

        before, self.errors = self.errors, self._measure()
        has_failed = batch.failed
        is_still = np.linalg.norm(batch.velocities, axis=2).max(axis=1) < REST_SPEED
        is_success = (self.errors < FOLD_TOLERANCE) & is_still & ~self._grasps().any(axis=1) & ~has_failed
        reward = np.where(has_failed, FAILURE_REWARD, (before - self.errors) / self._first_errors + is_success)
        return Outcome(reward, is_success, has_failed)

    def observe(self) -> NDArray[np.float32]:
        """For each world: 5 × 5 points of the towel, the pickers' positions, and whether each holds it."""
        count = len(self.batch)
        keypoints = self.batch.positions.reshape(count, SIDE, SIDE, 3)[:, ::KEYPOINT_STRIDE, ::KEYPOINT_STRIDE]
        parts: list[NDArray[Any]] = [keypoints, self.batch.collider_positions[:, : len(PICKERS)], self._grasps()]
        return np.concatenate([part.reshape(count, -1) for part in parts], axis=1, dtype=np.float32).clip(-REACH, REACH)

    def _grasps(self) -> NDArray[np.bool_]:
        return np.stack([self.batch.is_grasping(picker) for picker in PICKERS], axis=1)

    def _within_reach(self, starts: NDArray[np.float64], ends: NDArray[np.float64]) -> NDArray[np.float64]:
        """A grasp has no limit, so two pickers that hold a taut towel stop rather than stretch it further."""
        widths = [np.linalg.norm(pair[:, 0] - pair[:, 1], axis=1) for pair in (starts, ends)]
        grid = self.batch.positions.reshape(-1, SIDE, SIDE, 3)
        longest = np.max([np.linalg.norm(np.diff(grid, axis=axis), axis=3).max(axis=(1, 2)) for axis in (1, 2)], axis=0)
        is_stopped = self._grasps().all(axis=1) & (longest > MAX_EDGE) & (widths[1] > widths[0])
        shifts = (ends - starts).mean(axis=1, keepdims=True)
        return np.where(is_stopped[:, None, None], (starts + shifts).clip(*WORKSPACE), ends)

    def _sample(self, generator: np.random.Generator) -> Scene:
        x, z = generator.uniform(-0.05, 0.05, 2)
        return self._scene.replace(
            {
                "cloth.0.position": [x, 0.002, z],
                "cloth.0.rotation": [0, generator.uniform(-15, 15), 0],
                "collider.0.position": [-0.15, 0.06, 0.15],
                "collider.1.position": [0.15, 0.06, 0.15],
            }
        )

    @staticmethod
    def _folded(positions: NDArray[np.float32]) -> NDArray[np.float32]:
        """Where the vertices of flat towels belong."""
        rows = np.minimum(np.arange(SIDE), np.arange(SIDE)[::-1])
        return positions.reshape(-1, SIDE, SIDE, 3)[:, rows].reshape(positions.shape)

    def _measure(self) -> NDArray[np.float64]:
        """The mean distance of each towel's vertices from there."""
        errors: NDArray[np.float64] = np.linalg.norm(self.batch.positions - self._goals, axis=2).mean(
            axis=1, dtype=np.float64
        )
        return errors
