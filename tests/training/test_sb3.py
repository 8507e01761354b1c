import json
import warnings

import gymnasium
import numpy as np
import pytest
from oncosim.agents.ppo import evaluate_ppo, train_ppo
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.vec_env import DummyVecEnv

from radonc_gyms.sb3 import make_vec_env

NAMES = ["BeamSelection", "DoseFractionation", "AdaptiveRT"]


def flat(name):
    return gymnasium.wrappers.FlattenObservation(gymnasium.make(f"radonc/{name}-v0"))


@pytest.mark.parametrize("name", NAMES)
def test_the_checker_has_no_warning_once_observations_are_flat_and_doses_rescaled(name):
    env = flat(name)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(
            gymnasium.wrappers.RescaleAction(env, np.float32(-1), np.float32(1)) if name == "DoseFractionation" else env
        )


@pytest.mark.parametrize("name", NAMES)
def test_the_adapter_equals_dummy_vec_env(name):
    ours, plain = make_vec_env(f"radonc/{name}-v0", 3), DummyVecEnv([lambda: flat(name)] * 3)
    ours.seed(5), plain.seed(5), plain.action_space.seed(0)
    np.testing.assert_array_equal(ours.reset(), plain.reset())
    ends = 0
    for _ in range(70):
        actions = np.array([plain.action_space.sample() for _ in range(3)])
        (*got, infos), (*expected, their_infos) = ours.step(actions), plain.step(actions)
        np.testing.assert_equal(got, expected)
        np.testing.assert_equal(*([one.get("terminal_observation") for one in some] for some in (infos, their_infos)))
        ends += expected[2].sum()
    assert ends >= 6


def test_ppo_trained_on_oncosim_scores_the_same_here_and_ours_trains_to_the_same_policy(cli, tmp_path):
    train_ppo("oncosim/AdaptiveRT-v0", total_timesteps=2048, save_dir="saved")
    (checkpoint,) = (tmp_path / "saved").glob("*.zip")
    expected = evaluate_ppo("oncosim/AdaptiveRT-v0", str(checkpoint), n_episodes=20)
    arguments = ["--env", "AdaptiveRT", "--agent", f"{checkpoint},ppo", "--ppo-steps", 2048, "--episodes", 20, "--json"]
    rows = [json.loads(line) for line in cli("gym", "benchmark", *arguments).stdout.splitlines()]
    assert [(row["mean"], row["std"]) for row in rows] == [
        pytest.approx((expected["mean_reward"], expected["std_reward"]))
    ] * 2
