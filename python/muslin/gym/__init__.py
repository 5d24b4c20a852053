"""Gymnasium environments. Importing this registers `muslin/TowelFold-v0`, for `make` and for `make_vec`."""

import gymnasium

from muslin.gym.environments import TowelFoldEnv, TowelFoldVectorEnv
from muslin.gym.policy import scripted_policy
from muslin.gym.towels import EPISODE_STEPS

__all__ = ["TowelFoldEnv", "TowelFoldVectorEnv", "scripted_policy"]

gymnasium.register(
    "muslin/TowelFold-v0",
    entry_point="muslin.gym:TowelFoldEnv",
    vector_entry_point="muslin.gym:TowelFoldVectorEnv",
    max_episode_steps=EPISODE_STEPS,
)
