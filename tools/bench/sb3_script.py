"""The script that the page replaces, at its best: every episode has an environment of its own.

Usage: python -m tools.bench.sb3_script ZIP ENV_ID EPISODES
"""

import sys
from pathlib import Path
from typing import Any

import gymnasium as gym
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy


def load(path: Path, env_id: str) -> Any:
    env = gym.make(env_id)
    # Old zips pickle `gym` spaces, and schedules as another Python's bytecode. Evaluation needs neither.
    replacements = {
        "observation_space": env.observation_space,
        "action_space": env.action_space,
        "learning_rate": 0.0,
        "lr_schedule": 0.0,
        "clip_range": 0.0,
    }
    algorithm = PPO if isinstance(env.action_space, gym.spaces.Discrete) else SAC
    return algorithm.load(path, device="cpu", custom_objects=replacements)


def actor_layers(model: Any) -> list[Any]:
    """The modules from the observation to the logits or the mean."""
    policy = model.policy
    if isinstance(model, SAC):
        return [*policy.actor.latent_pi, policy.actor.mu]
    return [*policy.mlp_extractor.policy_net, policy.action_net]


if __name__ == "__main__":
    env_id, episodes = sys.argv[2], int(sys.argv[3])
    model = load(Path(sys.argv[1]), env_id)
    print(evaluate_policy(model, make_vec_env(env_id, episodes, seed=0), n_eval_episodes=episodes)[0])
