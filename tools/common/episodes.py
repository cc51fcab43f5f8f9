"""Seeded Gymnasium episodes of any policy."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import gymnasium as gym
import numpy as np

Actor = Callable[[np.ndarray], Any]
"""Maps a raw observation to the action given to the environment. It may hold recurrent state."""

NewActor = Callable[[], Actor]
"""Makes an actor in its start-of-episode state."""

VELOCITY_INDICES = {"CartPoleNoVel-v1": [1, 3], "PendulumNoVel-v1": [2]}


@dataclass
class Episode:
    observations: list[np.ndarray] = field(default_factory=list)
    actions: list[Any] = field(default_factory=list)
    total_reward: float = 0.0
    terminated: bool = False


def make_env(env_id: str) -> Any:
    env = gym.make(env_id.replace("NoVel", ""))
    if env_id not in VELOCITY_INDICES:
        return env
    mask = np.ones(env.observation_space.shape, np.float32)
    mask[VELOCITY_INDICES[env_id]] = 0
    return gym.wrappers.TransformObservation(env, lambda obs: obs * mask, env.observation_space)


def play(env_id: str, new_actor: NewActor, seeds: Iterable[int]) -> list[Episode]:
    env = make_env(env_id)
    episodes = []
    for seed in seeds:
        episode, actor, truncated = Episode(), new_actor(), False
        obs, _ = env.reset(seed=seed)
        while not (episode.terminated or truncated):
            episode.observations.append(obs)
            episode.actions.append(actor(obs))
            obs, reward, episode.terminated, truncated, _ = env.step(episode.actions[-1])
            episode.total_reward += float(reward)
        episodes.append(episode)
    return episodes


def outcomes(episodes: list[Episode]) -> dict[str, Any]:
    return {
        "returns": [episode.total_reward for episode in episodes],
        "lengths": [len(episode.actions) for episode in episodes],
        "terminated": [episode.terminated for episode in episodes],
    }


def sb3_actor(model: Any, normalizer: Any = None) -> Actor:
    """The greedy policy of an SB3 model, behind the frozen statistics of a `VecNormalize` if given."""
    state = None

    def act(obs: np.ndarray) -> Any:
        nonlocal state
        inputs = normalizer.normalize_obs(obs) if normalizer else obs
        action, state = model.predict(inputs, state, deterministic=True)
        return action if action.ndim else int(action)

    return act
