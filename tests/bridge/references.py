"""Writes the browser tests' policies into a folder, and with them what they score in Python.

python -m tests.bridge.references FOLDER
"""

import json
import sys
from pathlib import Path

import gymnasium
import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import DummyVecEnv

import episcope_bridge
from tests.bridge import own_envs
from tools.common import minihack
from tools.common.files import FIXTURES, REPOSITORY

MAZES = ["MiniHack-Room-15x15-v0", "MiniHack-MazeWalk-9x9-v0"]
HOPPER = "pybullet_envs_gymnasium:HopperBulletEnv-v0"


class Homing(torch.nn.Module):
    def forward(self, observation):
        scores = observation["position"][..., None] * torch.tensor([1.0, 0.0, -1.0]) + torch.tensor(
            [0, 0.05, 0]
        )
        scores = scores + 0.1 * (observation["phase"] == 2)[:, None, None] * torch.tensor([0, 1.0, 0])
        return [torch.distributions.Categorical(logits=30 * scores[:, axis]) for axis in range(2)]


class Reaching(torch.nn.Module):
    def forward(self, observation):
        mean = 20 * (observation["desired_goal"] - observation["observation"])
        return mean, torch.full_like(mean, -2.0)


class Remembering(torch.nn.Module):
    """A recurrent player of MiniHack, to be exported."""

    def __init__(self):
        super().__init__()
        self.cell = torch.nn.GRUCell(2, minihack.ACTIONS)
        self.reset()

    def reset(self):
        self.state = torch.zeros(1, minihack.ACTIONS)

    def forward(self, observation, state):
        state = self.cell(observation["blstats"][:, :2].float() / 20, state)
        return 2 * state, state

    def act(self, observation):
        logits, self.state = self(batch(observation), self.state)
        return int(logits.argmax())


def batch(observation):
    return {key: torch.tensor(value)[None] for key, value in observation.items() if key != "note"}


def play(env, policy, episodes, horizon=1000):
    """An evaluation that uses nothing of the bridge."""
    returns, lengths, infos = [], [], []
    for seed in range(episodes):
        if hasattr(policy, "reset"):
            policy.reset()
            env.unwrapped.seed(seed, seed, reseed=False)
        observation, rewards, is_over = env.reset(seed=seed)[0], [], False
        while not is_over and len(rewards) < horizon:
            observation, reward, terminated, truncated, info = env.step(policy(observation))
            rewards.append(float(reward))
            is_over = terminated or truncated
        returns.append(sum(rewards))
        lengths.append(len(rewards))
        infos.append(info)
    successes = [bool(info.get("score/success", info.get("is_success"))) for info in infos]
    return {"returns": returns, "lengths": lengths, "success_rate": float(np.mean(successes))}


def lander():
    model, env = (
        PPO.load(FIXTURES / "bridge/ppo_LunarLander-v3.zip"),
        DummyVecEnv([lambda: gymnasium.make("LunarLander-v3")]),
    )
    episodes = []
    for seed in range(20):
        env.seed(seed)
        episodes.append(evaluate_policy(model, env, 1, return_episode_rewards=True, warn=False))
    return {
        "returns": [float(one[0][0]) for one in episodes],
        "lengths": [int(one[1][0]) for one in episodes],
    }


def untrained(folder, name, kind, env, **options):
    """SB3 starts its last layer near zero, where every action would be the same."""
    model = PPO(kind, env, seed=1, n_steps=8, batch_size=8, **options)
    with torch.no_grad():
        model.policy.action_net.weight *= 100
        if kind == "CnnPolicy":
            pictures = torch.tensor(np.array([model.observation_space.sample() for _ in range(64)]))
            model.policy.action_net.bias -= model.policy.get_distribution(pictures).distribution.logits.mean(
                0
            )
    model.save(folder / f"{name}.zip")
    return model, play(env, lambda observation: model.predict(observation, deterministic=True)[0][()], 6, 100)


def old_cartpole():
    model, env, returns = (
        PPO.load(REPOSITORY / "public/examples/ppo_CartPole-v1.zip"),
        own_envs.old_cartpole(),
        [],
    )
    for seed in range(3):
        observation, total, is_over = env.reset(seed=seed), 0, False
        while not is_over:
            observation, reward, is_over, _ = env.step(int(model.predict(observation, deterministic=True)[0]))
            total += reward
        returns.append(total)
    return {"returns": returns}


def main(folder):
    expected = {"lander": lander(), "old_cartpole": old_cartpole()}

    def homing(observation):
        return np.array([int(choice.logits.argmax()) for choice in Homing()(batch(observation))])

    episcope_bridge.export(Homing(), own_envs.Walk(), folder / "homing.onnx")
    expected["walk"] = play(own_envs.Walk(stride=0.09), homing, 40)
    expected["recorded"] = episcope_bridge.record(
        own_envs.Walk(render_mode="rgb_array"), homing, folder / "recorded.npz", episodes=5
    )
    episcope_bridge.export(Reaching(), own_envs.reach(), folder / "reaching.onnx", head="squashed-gaussian")
    expected["reach"] = play(own_envs.reach(), lambda one: Reaching()(batch(one))[0].tanh()[0].numpy(), 30)

    without_note = gymnasium.wrappers.FilterObservation(own_envs.Walk(stride=0.09), ["phase", "position"])
    _, expected["sb3_walk"] = untrained(folder, "sb3_walk", "MultiInputPolicy", without_note)
    _, expected["sb3_taxi"] = untrained(folder, "sb3_taxi", "MlpPolicy", gymnasium.make("Taxi-v3"))
    for name, kind in (("dials", "MlpPolicy"), ("dials_and_lamps", "MultiInputPolicy")):
        _, expected[name] = untrained(folder, name, kind, getattr(own_envs, name)())
    for name in ("colour_spot", "stacked_spot"):
        small = {"features_extractor_kwargs": {"features_dim": 16}}
        env = getattr(own_envs, name)()
        model, expected[name] = untrained(folder, name, "CnnPolicy", env, policy_kwargs=small)
        episcope_bridge.export(model.policy, env, folder / f"{name}.onnx")

    hopper = episcope_bridge.make(HOPPER)
    hopper.reset(seed=0)
    _, expected["hopper"] = untrained(folder, "hopper", "MlpPolicy", hopper)

    for seed in range(2):
        run, saved = folder / f"paired/ued-paired_{seed}", torch.load(FIXTURES / "bridge/model.tar")
        saved["runner_state_dict"]["agent_state_dict"]["agent"]["policy.linear.weight"] *= 0.9 - 0.3 * seed
        run.mkdir(parents=True)
        torch.save(saved, run / "model.tar")
        (run / "meta.json").write_text(json.dumps({"args": {"ued_algo": "paired", "seed": seed}}))
    remembering = Remembering()
    episcope_bridge.export(remembering, MAZES[0], folder / "remembering.onnx", state=remembering.state)
    rows = [{"blstats": np.full(27, step)} for step in (3, 30, 7)]
    expected["remembering"] = [remembering.act(row) for row in rows]
    agent = minihack.Greedy(minihack.load(FIXTURES / "bridge/model.tar"))
    expected |= {name: play(episcope_bridge.make(name), agent, 12) for name in MAZES}
    expected["recorded_maze"] = episcope_bridge.record(MAZES[0], agent, folder / "maze.npz", episodes=3)
    (folder / "expected.json").write_text(json.dumps(expected))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
