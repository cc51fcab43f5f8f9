"""Times greedy CartPole-v1 episodes of a PPO zip with SB3 and with gymnax, and prints the results as JSON.

Usage: python tools/bench/baselines.py ZIP [--repeats N]
"""

import argparse
import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium as gym
import gymnax
import jax
import jax.numpy as jnp
import numpy as np
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from torch import nn

ENV_ID = "CartPole-v1"
SB3_BATCHES = [1, 1024]
GYMNAX_BATCHES = [256, 1024, 4096, 16384]
MIN_SECONDS = 1.0

Job = Callable[[int], tuple[Any, Any]]
"""Plays one episode in each environment of a batch from a seed, and gives their returns and lengths."""


def load(path: Path) -> Any:
    env = gym.make(ENV_ID)
    # Old zips pickle `gym` spaces, and schedules as another Python's bytecode. Evaluation needs neither.
    replacements = {
        "observation_space": env.observation_space,
        "action_space": env.action_space,
        "learning_rate": 0.0,
        "lr_schedule": 0.0,
        "clip_range": 0.0,
    }
    return PPO.load(path, device="cpu", custom_objects=replacements)


def sb3_job(model: Any, batch: int) -> Job:
    env = make_vec_env(ENV_ID, batch)

    def job(seed: int) -> tuple[Any, Any]:
        env.seed(seed * batch)
        return evaluate_policy(model, env, n_eval_episodes=batch, return_episode_rewards=True)

    return job


def jax_layer(module: Any) -> Callable[[Any], Any]:
    if isinstance(module, nn.Linear):
        weight, bias = jnp.array(module.weight.detach().numpy().T), jnp.array(module.bias.detach().numpy())
        return lambda x: x @ weight + bias
    activations = {nn.Tanh: jnp.tanh, nn.ReLU: jax.nn.relu}
    if type(module) not in activations:
        raise SystemExit(f"the gymnax baseline supports Tanh and ReLU, not {module}")
    return activations[type(module)]


def gymnax_job(model: Any, batch: int) -> Job:
    env, params = gymnax.make(ENV_ID)
    layers = [
        jax_layer(module) for module in [*model.policy.mlp_extractor.policy_net, model.policy.action_net]
    ]

    def step(carry: Any, key: Any) -> tuple[Any, None]:
        x, state, running, returns, lengths = carry
        for layer in layers:
            x = layer(x)
        obs, state, reward, terminated, truncated, _ = jax.vmap(env.step, (0, 0, 0, None))(
            jax.random.split(key, batch), state, x.argmax(axis=1), params
        )
        # gymnax restarts a finished episode at once; steps after the first episode do not count.
        still_running = running & ~terminated & ~truncated
        return (obs, state, still_running, returns + reward * running, lengths + running), None

    def rollout(seed: Any) -> tuple[Any, Any]:
        reset_key, step_key = jax.random.split(jax.random.key(seed))
        obs, state = jax.vmap(env.reset, (0, None))(jax.random.split(reset_key, batch), params)
        start = (obs, state, jnp.ones(batch, bool), jnp.zeros(batch), jnp.zeros(batch, int))
        end, _ = jax.lax.scan(step, start, jax.random.split(step_key, params.max_steps_in_episode))
        return end[-2:]

    compiled = jax.jit(rollout).lower(0).compile()  # Here, so that it is not timed.
    return lambda seed: jax.device_get(compiled(seed))


def measure(job: Job, repeats: int) -> dict[str, Any]:
    speeds, mean_returns = [], []
    seed = 0
    for _ in range(repeats):
        steps, start = 0, time.perf_counter()
        # A small batch ends too soon to be timed alone.
        while (seconds := time.perf_counter() - start) < MIN_SECONDS:
            returns, lengths = job(seed)
            seed += 1
            steps += int(np.sum(lengths))
            mean_returns.append(np.mean(returns))
        speeds.append(round(steps / seconds))
    return {"steps_per_second": speeds, "mean_return": float(np.mean(mean_returns))}


def main() -> None:
    parser = argparse.ArgumentParser(description=f"Time SB3 and gymnax on {ENV_ID}.")
    parser.add_argument("zip", type=Path, help=f"a PPO policy for {ENV_ID}")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    if args.repeats < 1:
        parser.error("--repeats must be at least 1")

    jax.config.update("jax_platforms", "cpu")
    model = load(args.zip)
    runners = [("sb3", sb3_job, SB3_BATCHES), ("gymnax", gymnax_job, GYMNAX_BATCHES)]
    results = [
        {"runner": runner, "batch": batch} | measure(make_job(model, batch), args.repeats)
        for runner, make_job, batches in runners
        for batch in batches
    ]
    print(json.dumps(results))


if __name__ == "__main__":
    main()
