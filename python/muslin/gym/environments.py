"""The task of `towels` under Gymnasium's two interfaces."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from muslin import Error
from muslin.gym.towels import EPISODE_STEPS, FRAMES_A_STEP, KEYPOINTS, PICKERS, REACH, Towels

Floats = NDArray[np.float32]
Info = dict[str, Any]

METADATA: dict[str, Any] = {"render_modes": ["rgb_array"], "render_fps": 60 // FRAMES_A_STEP}
PICTURE_SIZE = (320, 240)


def spaces() -> "tuple[Box[np.float32], Box[np.float32]]":
    """Of one world's observations and actions."""
    observed = 3 * KEYPOINTS**2 + 4 * len(PICKERS)
    return Box(-REACH, REACH, (observed,), np.float32), Box(-1, 1, (4 * len(PICKERS),), np.float32)


def checked(render_mode: str | None) -> str | None:
    if render_mode not in (None, *METADATA["render_modes"]):
        raise Error(f"render_mode: {render_mode!r} is unknown; use 'rgb_array' or None")
    return render_mode


class TowelFoldEnv(gymnasium.Env[Floats, Floats]):
    """Fold a towel in half with two pickers. `material` is a preset's name, or a dict like a scene's."""

    metadata = METADATA

    def __init__(
        self,
        render_mode: str | None = None,
        backend: str = "cpu",
        threads: int | None = None,
        material: str | Info | None = None,
    ) -> None:
        self.render_mode = checked(render_mode)
        self.observation_space, self.action_space = spaces()
        self.towels = Towels(1, backend, threads, material)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Floats, Info]:
        super().reset(seed=seed)
        self.towels.reset([0], [self.np_random])
        return self.towels.observe()[0], {"fold_error": self.towels.errors[0], "is_success": False}

    def step(self, action: Floats) -> tuple[Floats, float, bool, bool, Info]:
        reward, is_success, has_failed = (values[0].item() for values in self.towels.step([action]))
        info = {"fold_error": self.towels.errors[0], "is_success": is_success}
        return self.towels.observe()[0], reward, is_success or has_failed, False, info

    def render(self) -> Any:  # noqa: ANN401
        return self.towels.batch.render(0, PICTURE_SIZE).color if self.render_mode else None


class TowelFoldVectorEnv(VectorEnv[Floats, Floats, NDArray[Any]]):
    """So many of those in one `Batch`. A world that has ended is reset by the next step, which ignores its action."""

    metadata = {**METADATA, "autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        num_envs: int = 1,
        max_episode_steps: int = EPISODE_STEPS,
        render_mode: str | None = None,
        backend: str = "cpu",
        threads: int | None = None,
        material: str | Info | None = None,
    ) -> None:
        self.num_envs, self.max_episode_steps, self.render_mode = num_envs, max_episode_steps, checked(render_mode)
        self.towels = Towels(num_envs, backend, threads, material)
        self.single_observation_space, self.single_action_space = spaces()
        self.observation_space, self.action_space = (batch_space(space, num_envs) for space in spaces())
        self._generators = [seeding.np_random()[0] for _ in range(num_envs)]
        self._has_ended = np.zeros(num_envs, dtype=np.bool_)

    def reset(self, *, seed: int | list[int] | None = None, options: Info | None = None) -> tuple[Floats, Info]:
        """With one number, world `i` has the episodes of a single environment with the seed `seed + i`."""
        mask = np.asarray((options or {}).get("reset_mask", [True] * self.num_envs), dtype=np.bool_)
        seeds = seed if isinstance(seed, list) or seed is None else [seed + world for world in range(self.num_envs)]
        if mask.shape != (self.num_envs,) or (seeds is not None and len(seeds) != self.num_envs):
            raise Error(f"reset: give `reset_mask` and a list of seeds an entry for each of the {self.num_envs} worlds")
        super().reset(seed=seeds[0] if seeds else None)
        for world, own in enumerate(seeds or []):
            if mask[world]:
                self._generators[world] = seeding.np_random(own)[0]
        self._restart(mask)
        return self.towels.observe(), self._info(np.zeros(self.num_envs, dtype=np.bool_))

    def step(self, actions: Floats) -> tuple[Floats, NDArray[Any], NDArray[Any], NDArray[Any], Info]:
        outcome, goes_on = self.towels.step(actions), ~self._has_ended
        self._restart(~goes_on)
        is_success = outcome.is_success & goes_on
        terminated = is_success | (outcome.has_failed & goes_on)
        # As in `gymnasium.make`, -1 means no limit.
        truncated = (self.towels.batch.frames >= self.max_episode_steps * FRAMES_A_STEP) & (self.max_episode_steps > 0)
        self._has_ended = terminated | truncated
        return (
            self.towels.observe(),
            np.where(goes_on, outcome.reward, 0.0),
            terminated,
            truncated,
            self._info(is_success),
        )

    def render(self) -> Any:  # noqa: ANN401
        if not self.render_mode:
            return None
        return tuple(self.towels.batch.render(world, PICTURE_SIZE).color for world in range(self.num_envs))

    def _restart(self, mask: NDArray[np.bool_]) -> None:
        if worlds := np.flatnonzero(mask).tolist():
            self.towels.reset(worlds, [self._generators[world] for world in worlds])
            self._has_ended[worlds] = False

    def _info(self, is_success: NDArray[np.bool_]) -> Info:
        """Gymnasium marks the worlds that have an entry under its name with `_` before it."""
        info: Info = {"fold_error": self.towels.errors.copy(), "is_success": is_success}
        return info | {f"_{name}": np.ones(self.num_envs, dtype=np.bool_) for name in info}
