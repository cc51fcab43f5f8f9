"""The callback, against Stable-Baselines3's own."""

import csv

import gymnasium as gym
import numpy as np
import pytest
import torch
from stable_baselines3 import DQN, PPO, SAC
from stable_baselines3.common import callbacks
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.logger import configure
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecNormalize

import episcope
from tests.bridge import own_envs
from tests.python.support import greedy, played
from tests.python.test_live import BRIEFLY, Squares

OFF_POLICY = {"seed": 0, "learning_starts": 40, "batch_size": 16, "policy_kwargs": {"net_arch": [16]}}


class Gusty(gym.Wrapper):
    """Draws from the global generators, and shares one action space among its copies."""

    shared = gym.spaces.Box(-2, 2, (1,))

    def __init__(self):
        super().__init__(gym.make("Pendulum-v1", max_episode_steps=20))
        self.action_space = self.shared

    def step(self, action):
        return super().step(action + np.float32(np.random.normal()))


def traced():
    return PPO("MlpPolicy", "CartPole-v1", policy_kwargs={"features_extractor_class": Squares}, **BRIEFLY)


@pytest.mark.parametrize(
    ("make", "arguments"),
    [
        (lambda: PPO("MlpPolicy", VecNormalize(make_vec_env("CartPole-v1", 2)), **BRIEFLY), lambda model: {}),
        (lambda: DQN("MlpPolicy", "CartPole-v1", **OFF_POLICY), lambda model: {"deterministic": False}),
        (lambda: SAC("MlpPolicy", Gusty(), use_sde=True, **OFF_POLICY), lambda model: {"eval_env": Gusty()}),
        (lambda: SAC("MlpPolicy", Gusty(), **OFF_POLICY), lambda model: {"eval_env": model.get_env()}),
        (traced, lambda model: {"eval_env": "CartPole-v1@python"}),
    ],
)
def test_training_is_the_same_to_the_bit(make, arguments, tmp_path):
    alone = make().learn(96)
    watched = make()
    callback = episcope.EvalCallback(
        n_eval_episodes=2, eval_freq=23, best_model_save_path=tmp_path, **arguments(watched)
    )
    watched.learn(96, callback)
    assert len(callback.evaluations_results) >= 2
    for ours, theirs in zip(watched.policy.parameters(), alone.policy.parameters(), strict=True):
        assert torch.equal(ours, theirs)
    assert np.array_equal(watched._last_obs, alone._last_obs)


@pytest.mark.parametrize("make", [lambda: gym.make("CartPole-v1"), own_envs.reach])
def test_it_writes_what_the_original_writes(make, tmp_path):
    written = []
    for kind in (callbacks.EvalCallback, episcope.EvalCallback):
        folder, env = tmp_path / kind.__module__, Monitor(make())
        model = PPO("MultiInputPolicy" if make is own_envs.reach else "MlpPolicy", make(), **BRIEFLY)
        model.set_logger(configure(str(folder), ["csv"]))
        model.learn(
            64, kind(env, n_eval_episodes=3, eval_freq=32, log_path=folder, best_model_save_path=folder)
        )
        with (folder / "progress.csv").open() as file:
            rows = [row for row in csv.DictReader(file) if row["eval/mean_reward"]]
        arrays = np.load(folder / "evaluations.npz")
        layout = {name: (array.shape, array.dtype) for name, array in arrays.items()}
        written.append(
            (set(rows[0]), layout, arrays["timesteps"].tolist(), {path.name for path in folder.iterdir()})
        )
    (their_keys, *theirs), (our_keys, *ours) = written
    assert ours == theirs
    assert our_keys == their_keys | {"eval/mean_reward_ci95_low", "eval/mean_reward_ci95_high"}
    best = arrays["results"][arrays["results"].mean(axis=1).argmax()]
    assert best.tolist() == played(greedy(PPO.load(folder / "best_model.zip")), make(), 3)
    # Student's t for two degrees of freedom.
    margin = 4.302652729749464 * arrays["results"][0].std(ddof=1) / 3**0.5
    assert float(rows[0]["eval/mean_reward_ci95_high"]) == pytest.approx(arrays["results"][0].mean() + margin)


def test_the_best_model_scores_again_with_its_statistics(tmp_path):
    def normalised():
        return VecNormalize(make_vec_env("Pendulum-v1"))

    callback = episcope.EvalCallback(
        normalised(), eval_freq=40, n_eval_episodes=2, best_model_save_path=tmp_path
    )
    PPO("MlpPolicy", normalised(), **BRIEFLY).learn(128, callback)
    again = episcope.evaluate(tmp_path / "best_model.zip", "Pendulum-v1", episodes=2)
    assert again.normalize and again.summary.mean == callback.best_mean_reward


def test_the_library_s_callbacks_can_stop_training():
    enough = callbacks.StopTrainingOnRewardThreshold(5)
    model = PPO("MlpPolicy", "CartPole-v1", **BRIEFLY)
    assert model.learn(1000, episcope.EvalCallback(None, enough, eval_freq=10)).num_timesteps == 10
    stuck = callbacks.StopTrainingOnNoModelImprovement(1)
    assert model.learn(1000, episcope.EvalCallback(callback_after_eval=stuck, eval_freq=5)).num_timesteps < 32


def test_a_fault_comes_before_training():
    model = PPO("MlpPolicy", "CartPole-v1", **BRIEFLY)
    with pytest.raises(episcope.EpiscopeError, match="does not fit"):
        model.learn(1000, episcope.EvalCallback("Pendulum-v1", eval_freq=500))
    assert model.num_timesteps == 0
