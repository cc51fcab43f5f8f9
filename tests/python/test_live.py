"""Live policies and environments, against plain loops in Gymnasium with the real libraries."""

import json
import random
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.envs.classic_control.acrobot import AcrobotEnv
from sb3_contrib import RecurrentPPO
from stable_baselines3 import DQN, PPO, SAC, TD3
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize
from torch import nn

import episcope
from tests.bridge import own_envs
from tests.python.support import CARTPOLE, PENDULUM, greedy, played

BRIEFLY = {"n_steps": 32, "batch_size": 32, "n_epochs": 1, "seed": 0}


@pytest.fixture(scope="module")
def balancer():
    return PPO.load(CARTPOLE)


def close_to(expected):
    return pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(("kind", "name"), [(DQN, "CartPole-v1"), (SAC, "Pendulum-v1"), (TD3, "Pendulum-v1")])
def test_a_model_runs_on_its_own_environment(kind, name):
    model = kind("MlpPolicy", name, seed=0, learning_starts=20, policy_kwargs={"net_arch": [16]}).learn(30)
    result = episcope.evaluate(model, episodes=3)
    assert (result.env, result.policy) == (name, f"{kind.__name__.lower()}.zip")
    assert "without" not in result.made_with
    assert result.returns == close_to(played(greedy(model), gym.make(name), 3))


def test_a_model_brings_its_statistics(tmp_path):
    statistics = VecNormalize(make_vec_env("Pendulum-v1", 2, seed=0))
    model = PPO("MlpPolicy", statistics, **BRIEFLY).learn(128)
    model.policy.action_net.weight.data *= 100
    expected = close_to(played(greedy(model, statistics.normalize_obs), gym.make("Pendulum-v1"), 3))
    assert episcope.evaluate(model, episodes=3).returns == expected
    assert episcope.evaluate(model, episodes=3, normalize=False).returns != expected
    plain = PPO("MlpPolicy", "Pendulum-v1", **BRIEFLY)
    pair = episcope.evaluate({"scaled": model, "plain": plain}, episodes=3)
    assert [(one.policy, one.normalize) for one in pair] == [("scaled.zip", True), ("plain.zip", False)]
    assert pair[0].returns == expected
    other = PPO("MlpPolicy", VecNormalize(make_vec_env("Pendulum-v1", seed=9)), **BRIEFLY).learn(32)
    namesakes = episcope.evaluate({"a.b": other, "ab normalize": model}, episodes=3)
    assert namesakes[1].returns == expected

    model.save(path := tmp_path / "model.zip")
    loaded = PPO.load(path)
    with pytest.raises(episcope.QuestionError, match="vecnormalize="):
        episcope.evaluate(loaded, "Pendulum-v1")
    for policy in (loaded, path, model.policy):
        assert episcope.evaluate(policy, statistics, episodes=3).returns == expected
        assert (
            episcope.evaluate(policy, "Pendulum-v1", vecnormalize=statistics, episodes=3).returns == expected
        )
    for policy in (model, loaded):
        with pytest.raises(episcope.QuestionError, match="vecnormalize="):
            episcope.evaluate(policy, VecNormalize(make_vec_env("Pendulum-v1")))


def test_a_recurrent_model():
    model = RecurrentPPO("MlpLstmPolicy", "Pendulum-v1", policy_kwargs={"lstm_hidden_size": 8}, **BRIEFLY)
    model.policy.action_net.weight.data *= 100
    env = make_vec_env("Pendulum-v1", seed=7)
    expected = evaluate_policy(model, env, 1, return_episode_rewards=True)[0]
    assert episcope.evaluate(model, episodes=1, seed=7).returns == close_to(expected)


class Squares(BaseFeaturesExtractor):
    def __init__(self, space):
        super().__init__(space, 2 * space.shape[0])

    def forward(self, observation):
        return torch.cat([observation, observation**2], 1)


def test_a_model_that_its_zip_does_not_describe_is_traced():
    custom = PPO("MlpPolicy", "Pendulum-v1", policy_kwargs={"features_extractor_class": Squares}, **BRIEFLY)
    edited = PPO("MlpPolicy", "Pendulum-v1", **BRIEFLY)
    edited.policy.mlp_extractor.policy_net[1] = nn.ReLU()
    for model in (custom, edited):
        model.policy.action_net.weight.data *= 100
        result = episcope.evaluate(model, episodes=2)
        assert result.policy == "ppo.onnx"
        assert result.returns == close_to(played(greedy(model), gym.make("Pendulum-v1"), 2))
    with pytest.raises(episcope.EpiscopeError, match="only the greedy action"):
        episcope.evaluate(custom, stochastic=True)


class Screen(gym.Env):
    """Its reward shows the action that a picture led to."""

    def __init__(self, is_dictionary):
        picture = gym.spaces.Box(0, 255, (36, 40, 3), np.uint8)
        self.observation_space = gym.spaces.Dict({"picture": picture}) if is_dictionary else picture
        self.action_space = gym.spaces.Box(-1, 1, (2,))

    def observe(self):
        picture = self.np_random.integers(256, size=(36, 40, 3), dtype=np.uint8)
        return {"picture": picture} if isinstance(self.observation_space, gym.spaces.Dict) else picture

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.observe(), {}

    def step(self, action):
        self.steps += 1
        return self.observe(), 10 * float(action[0] - action[1]), self.steps == 3, False, {}


@pytest.mark.parametrize("is_dictionary", [False, True])
def test_a_model_that_sees_pictures(is_dictionary):
    model = PPO("MultiInputPolicy" if is_dictionary else "CnnPolicy", Screen(is_dictionary), **BRIEFLY)
    model.policy.action_net.weight.data *= 30
    assert episcope.evaluate(model, episodes=2).returns == close_to(
        played(greedy(model), Screen(is_dictionary), 2)
    )


def test_a_model_with_a_dictionary_and_successes():
    statistics = VecNormalize(make_vec_env(own_envs.reach, seed=0), norm_obs_keys=["observation"])
    model = PPO("MultiInputPolicy", statistics, **BRIEFLY).learn(32)
    result = episcope.evaluate(model, own_envs.reach, episodes=4)
    assert result.returns == close_to(played(greedy(model, statistics.normalize_obs), own_envs.reach(), 4))
    assert result.measures["success_last_step"].shape == (4,)


class Steer(nn.Module):
    def __init__(self, forward):
        super().__init__()
        torch.manual_seed(0)
        self.layers = nn.Sequential(nn.Linear(3, 8), nn.Dropout(0.5), nn.Tanh(), nn.Linear(8, 1))
        self._forward = forward

    def forward(self, *inputs):
        return self._forward(self.layers, *inputs)


def test_a_module_acts_as_in_evaluation_mode_and_stays_in_its_own():
    module = Steer(lambda layers, x: torch.distributions.Normal(3 * layers(x), torch.ones(1)))
    result = episcope.evaluate(module, "Pendulum-v1", episodes=2)
    assert module.layers[1].training and result.head == "gaussian"
    module.eval()

    def act(observation):
        return module(torch.tensor(observation)).mean.detach().numpy()

    assert result.returns == close_to(played(act, gym.make("Pendulum-v1"), 2))
    with pytest.raises(episcope.QuestionError, match="env="):
        episcope.evaluate(module)


def test_a_module_with_a_state():
    module = Steer(lambda layers, x, total: (total.tanh(), 0.5 * total + layers(x))).eval()
    result = episcope.evaluate(module, "Pendulum-v1", state=torch.zeros(1, 1), episodes=1)
    total = torch.zeros(1)

    def act(observation):
        nonlocal total
        action, total = module(torch.tensor(observation), total)
        return action.detach().numpy()

    assert result.returns == close_to(played(act, gym.make("Pendulum-v1"), 1))


@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning")
@pytest.mark.parametrize(
    ("forward", "why"),
    [
        (lambda layers, x: layers(x) if x[0, 2] > 0 else -layers(x), "acts otherwise"),
        (lambda layers, x: layers(x) + float(np.sin(x.detach().numpy()[0, 2])), "acts otherwise"),
        (lambda layers, x: layers(x) + torch.randn(1), "random numbers"),
        (lambda layers, x: layers(x[:, :2]), "raised RuntimeError"),
    ],
)
def test_a_module_that_a_trace_would_change_is_refused(forward, why):
    with pytest.raises(episcope.EpiscopeError, match=why):
        episcope.evaluate(Steer(forward), "Pendulum-v1")


@pytest.mark.parametrize("name", ["CartPole-v1", "LunarLander-v3", "FrozenLake-v1"])
def test_a_plain_environment_is_the_built_in_one_even_when_it_has_been_used(name):
    model = PPO("MlpPolicy", make_vec_env(name, 2), **BRIEFLY).learn(256)
    assert episcope.evaluate(model, model.get_env(), episodes=1, horizon=2).env == name


def edited(**attributes):
    env = gym.make("CartPole-v1")
    vars(env.unwrapped).update(attributes)
    return env


def patched():
    env = gym.make("CartPole-v1")
    step = env.unwrapped.step
    env.unwrapped.step = lambda action: step(1 - action)
    return env


CHANGED = {
    "a number": lambda: edited(force_mag=2.0),
    "a text": lambda: edited(kinematics_integrator="semi-implicit"),
    "a method": patched,
    "an argument": lambda: gym.make("CartPole-v1", sutton_barto_reward=True),
    "the limit": lambda: gym.make("CartPole-v1", max_episode_steps=30),
    "observations": lambda: gym.wrappers.TransformObservation(gym.make("CartPole-v1"), np.negative, None),
    "rewards": lambda: gym.wrappers.TransformReward(gym.make("CartPole-v1"), lambda reward: 0.5 * reward),
}


@pytest.mark.parametrize("change", CHANGED)
def test_a_changed_environment_is_never_taken_for_the_built_in_one(balancer, change):
    result = episcope.evaluate(balancer, CHANGED[change](), episodes=2)
    assert result.env == "live/CartPole-v1"
    assert result.returns.tolist() == played(greedy(balancer), CHANGED[change](), 2)


def test_nor_is_one_whose_class_was_changed_or_one_of_several(monkeypatch):
    monkeypatch.setattr(AcrobotEnv, "LINK_MASS_2", 3.0)
    model = PPO("MlpPolicy", "Acrobot-v1", **BRIEFLY)
    assert episcope.evaluate(model, episodes=1, horizon=5).env == "live/Acrobot-v1"
    envs = make_vec_env("CartPole-v1", 2)
    envs.envs[1].unwrapped.gravity = 20.0
    with pytest.raises(episcope.QuestionError, match="differ"):
        episcope.evaluate(CARTPOLE, envs, episodes=1, horizon=5)


def test_the_training_environment_is_copied_or_asked_for():
    model = PPO("MlpPolicy", edited(force_mag=2.0), **BRIEFLY).learn(32)
    inner = model.get_env().envs[0].unwrapped
    before = inner.state.tolist(), random.getstate(), np.random.get_state()[1].tolist()
    result = episcope.evaluate(model, episodes=2)
    assert (inner.state.tolist(), random.getstate(), np.random.get_state()[1].tolist()) == before
    assert result.returns.tolist() == played(greedy(model), edited(force_mag=2.0), 2)
    # Its copy would be made from the constructor's arguments.
    lander = gym.make("LunarLander-v3")
    lander.unwrapped.gravity = -3.0
    for env, why in (lander, "gravity"), (patched(), "step"):
        with pytest.raises(episcope.QuestionError, match=f"cannot be copied.*{why}"):
            episcope.evaluate(PPO("MlpPolicy", env, **BRIEFLY))


def test_the_score_is_the_one_that_evaluate_policy_gives(balancer):
    halved = gym.wrappers.TransformReward(Monitor(gym.make("CartPole-v1")), lambda reward: 0.5 * reward)
    assert episcope.evaluate(balancer, halved, episodes=2).returns.tolist() == played(
        greedy(balancer), gym.make("CartPole-v1"), 2
    )

    def stacked():
        return VecFrameStack(VecNormalize(make_vec_env("Pendulum-v1", seed=5)), 3)

    model = PPO("MlpPolicy", env := stacked(), **BRIEFLY).learn(64)
    model.policy.action_net.weight.data *= 100
    count = env.venv.obs_rms.count
    result = episcope.evaluate(model, env, episodes=1, seed=5)
    assert env.venv.training and env.venv.obs_rms.count == count
    env.venv.training = False
    env.seed(5)
    assert result.returns == close_to(evaluate_policy(model, env, 1, return_episode_rewards=True)[0])


@pytest.mark.filterwarnings("ignore:The scores are not normalised")
def test_each_call_has_its_own_environments():
    for gravity in (3.0, 12.0):
        ours = episcope.evaluate(
            PENDULUM,
            [
                lambda g=gravity: gym.make("Pendulum-v1", g=g),
                f"Pendulum-v1@python:g={gravity}",
                f"Pendulum-v1:gravity={gravity}",
            ],
            episodes=2,
            horizon=30,
        )
        assert ours[0].returns == close_to(ours[2].returns) and ours[1].returns == close_to(ours[2].returns)
        assert "<img" in ours._repr_html_()
    with pytest.raises(episcope.EpiscopeError, match="no environment 'live/lambda'"):
        episcope.evaluate(PENDULUM, **ours[0].trial)


class Breaking(gym.Wrapper):
    def __init__(self, error):
        super().__init__(gym.make("CartPole-v1", max_episode_steps=10))
        self.error = error

    def reset(self, *, seed=None, options=None):
        if seed == 4:
            raise self.error
        return super().reset(seed=seed)


@pytest.mark.filterwarnings("ignore::episcope.EpiscopeWarning")
def test_an_environment_s_exception_keeps_the_finished_episodes_and_ctrl_c_passes():
    with pytest.raises(episcope.EpiscopeError, match=r"ZeroDivisionError \(seed 4\)") as failed:
        episcope.evaluate(CARTPOLE, Breaking(ZeroDivisionError()), episodes=9)
    assert failed.value.result.returns.tolist() == [10] * 4
    with pytest.raises(KeyboardInterrupt):
        episcope.evaluate(CARTPOLE, Breaking(KeyboardInterrupt()), episodes=9)


def test_the_command_runs_an_environment_from_a_file(balancer, tmp_path):
    source = """
import gymnasium
def make():
    print("made")
    return gymnasium.make("CartPole-v1", sutton_barto_reward=True)
"""
    (tmp_path / "mine.py").write_text(source)
    words = "eval", CARTPOLE, "--env", "mine.py:make,CartPole-v1", "--episodes", "2", "--json"
    done = subprocess.run(
        [sys.executable, "-m", "episcope", *words], cwd=tmp_path, capture_output=True, check=True
    )
    ours, built_in = json.loads(done.stdout)["results"]
    assert (ours["env"], ours["lengths"]) == ("mine.make", built_in["lengths"])
    assert ours["returns"] == played(greedy(balancer), CHANGED["an argument"](), 2)


def test_ctrl_c_stops_the_command_in_an_environment_and_keeps_what_has_finished(tmp_path):
    source = """
import gymnasium, os, signal
class Interrupting(gymnasium.Wrapper):
    def reset(self, *, seed=None, options=None):
        if seed == 20:
            os.kill(os.getpid(), signal.SIGINT)
        return super().reset(seed=seed)
def make():
    return Interrupting(gymnasium.make("CartPole-v1", max_episode_steps=5))
"""
    (tmp_path / "mine.py").write_text(source)
    words = (
        "eval",
        CARTPOLE,
        "--env",
        "mine:make",
        "--episodes",
        "1000000",
        "--json",
        "--save",
        "part.episcope",
    )
    done = subprocess.run([sys.executable, "-m", "episcope", *words], cwd=tmp_path, capture_output=True)
    assert done.returncode == 1 and json.loads(done.stdout)["results"][0]["lengths"] == [5] * 16
    assert (tmp_path / "part.episcope").is_file()
