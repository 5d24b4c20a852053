import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import muslin
from muslin.gym import scripted_policy

NAME = "muslin/TowelFold-v0"


@pytest.mark.filterwarnings("error")
def test_gymnasium_accepts_it():
    env = gymnasium.make(NAME, render_mode="rgb_array").unwrapped
    check_env(env)
    assert env.render().shape == (240, 320, 3)


def test_the_scripted_policy_folds_the_towel_in_each_world_as_in_a_single_one():
    envs, single = gymnasium.make_vec(NAME, 3), gymnasium.make(NAME)
    observations, (observation, _) = envs.reset(seed=5)[0], single.reset(seed=7)
    succeeded, has_ended = np.zeros(3, bool), np.zeros(3, bool)
    while not succeeded.all():
        observations, rewards, terminated, truncated, info = envs.step(scripted_policy(observations))
        assert observations in envs.observation_space and not truncated.any()
        assert not rewards[has_ended].any() and (info["fold_error"][has_ended] > 0.1).all()
        if not succeeded[2]:
            observation, reward, *_ = single.step(scripted_policy(observation))
            assert (observation == observations[2]).all() and reward == rewards[2]
        succeeded, has_ended = succeeded | info["is_success"], terminated
        assert (terminated == info["is_success"]).all()


def test_doing_nothing_earns_nothing_and_runs_out_of_time():
    envs = gymnasium.make_vec(NAME, 1, max_episode_steps=3)
    envs.reset(seed=0)
    steps = [envs.step(np.zeros((1, 8))) for _ in range(4)]
    assert [step[3][0] for step in steps] == [False, False, True, False]
    assert abs(sum(step[1][0] for step in steps)) < 0.01
    with pytest.raises(muslin.Error, match="8 finite numbers"):
        envs.step(np.full((1, 8), np.nan))
