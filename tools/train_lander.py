"""Trains the LunarLander example. Usage: python -m tools.train_lander

PPO from scratch needs about a million steps, so the actor first imitates Gymnasium's heuristic.
"""

from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from gymnasium.envs.box2d.lunar_lander import heuristic
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

from tools.common.episodes import Episode, outcomes, play, sb3_actor
from tools.common.files import FIXTURES, REPOSITORY, check_anonymous, save_model, write_json

ENV = "LunarLander-v3"
EXAMPLES = REPOSITORY / "public" / "examples"
DISCOUNT = 0.99
LESSON_SEEDS = range(2000, 2100)
# Checkpoints are chosen on other seeds than the reported ones.
VALIDATION_SEEDS = range(1000, 1040)
REPORTED_SEEDS = range(100)


def imitate(model: Any) -> None:
    """Fits the actor to the heuristic, and the critic to its returns. Random slips show it how to recover."""
    env, rng = gym.make(ENV), np.random.default_rng(0)
    observations, actions, returns = [], [], []
    for seed in LESSON_SEEDS:
        observation, rewards, is_over = env.reset(seed=seed)[0], [], False
        while not is_over:
            observations.append(observation)
            actions.append(heuristic(env, observation))
            action = rng.integers(4) if rng.random() < 0.1 else actions[-1]
            observation, reward, terminated, truncated, _ = env.step(action)
            rewards.append(float(reward))
            is_over = terminated or truncated
        discounts = DISCOUNT ** np.arange(len(rewards))
        returns.extend(np.cumsum((rewards * discounts)[::-1])[::-1] / discounts)
    inputs, targets = torch.tensor(np.array(observations)), torch.tensor(actions)
    worth = torch.tensor(returns).float()
    optimiser = torch.optim.Adam(model.policy.parameters(), 5e-3)
    for _ in range(3000):
        batch = torch.randint(len(inputs), (256,))
        values, log_probabilities, _ = model.policy.evaluate_actions(inputs[batch], targets[batch])
        optimiser.zero_grad()
        ((values.flatten() - worth[batch]).square().mean() - log_probabilities.mean()).backward()
        optimiser.step()


def greedy(model: Any, seeds: range) -> list[Episode]:
    # A Box2D world remembers its earlier episodes, so each seed gets a new one.
    return [episode for seed in seeds for episode in play(ENV, partial(sb3_actor, model), [seed])]


def main() -> None:
    torch.set_num_threads(1)
    options: dict[str, Any] = {"n_steps": 512, "batch_size": 256, "n_epochs": 4, "gamma": DISCOUNT}
    model = PPO("MlpPolicy", make_vec_env(ENV, 16, seed=0), seed=0, device="cpu", **options)
    imitate(model)
    for _ in range(8):
        model.learn(16_384, reset_num_timesteps=False)
        returns = np.array(outcomes(greedy(model, VALIDATION_SEEDS))["returns"])
        print(f"{model.num_timesteps} steps: {returns.mean():.1f}, worst {returns.min():.1f}", flush=True)
        # Solved, but with failures to look at.
        if returns.mean() >= 220 and returns.min() < 100:
            break
    else:
        raise RuntimeError("no checkpoint was both good and imperfect")
    # Adam's moments would be two thirds of the first example's download.
    model.policy.optimizer.state.clear()
    save_model(model, EXAMPLES / f"ppo_{ENV}.zip")
    reported = outcomes(greedy(model, REPORTED_SEEDS))
    write_json(FIXTURES / "lander_example.json", {"episodes": reported})
    returns = np.array(reported["returns"])
    print(f"mean {returns.mean():.1f}, deviation {returns.std():.1f}, worst {returns.min():.1f}")
    check_anonymous(EXAMPLES)


if __name__ == "__main__":
    main()
