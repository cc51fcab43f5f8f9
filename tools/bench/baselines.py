"""Times greedy episodes with SB3, EnvPool and ONNX Runtime, and gymnax, and prints the results as JSON.

Usage: python -m tools.bench.baselines ENV_ID ZIP ONNX [--repeats N]
"""

import argparse
import json
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import envpool
import gymnax
import jax
import jax.numpy as jnp
import numpy as np
import onnxruntime
from stable_baselines3 import SAC
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from torch import nn

from tools.bench.sb3_script import actor_layers, load

MIN_SECONDS = 0.5

Job = Callable[[int], tuple[Any, Any]]
"""Plays one episode in each environment of a batch from a seed, and gives their returns and lengths."""


def greedy(model: Any, outputs: Any, numpy: Any) -> Any:
    """From a batch of logits or means. `numpy` is NumPy or its likeness in JAX."""
    return numpy.tanh(outputs) * model.action_space.high if isinstance(model, SAC) else outputs.argmax(axis=1)


def sb3_job(model: Any, env_id: str, batch: int) -> Job:
    env = make_vec_env(env_id, batch)

    def job(seed: int) -> tuple[Any, Any]:
        env.seed(seed * batch)
        return evaluate_policy(model, env, n_eval_episodes=batch, return_episode_rewards=True)

    return job


def envpool_job(onnx: Path, model: Any, env_id: str, batch: int) -> Job:
    env = envpool.make(env_id, env_type="gymnasium", num_envs=batch)
    options = onnxruntime.SessionOptions()
    # Its idle threads would take the cores from EnvPool's.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = onnxruntime.InferenceSession(onnx, options)
    wanted = [session.get_outputs()[0].name]

    def job(_seed: int) -> tuple[Any, Any]:
        (obs, info), returns, lengths = env.reset(), np.zeros(batch), np.zeros(batch, int)
        running = info["env_id"]
        while running.size:
            actions = greedy(model, session.run(wanted, {"obs": obs})[0], np)
            obs, reward, terminated, truncated, info = env.step(actions, running)
            returns[info["env_id"]] += reward
            lengths[info["env_id"]] += 1
            goes_on = ~(terminated | truncated)
            obs, running = obs[goes_on], info["env_id"][goes_on]
        return returns, lengths

    return job


def jax_layer(module: Any) -> Callable[[Any], Any]:
    if isinstance(module, nn.Linear):
        weight, bias = jnp.array(module.weight.detach().numpy().T), jnp.array(module.bias.detach().numpy())
        return lambda x: x @ weight + bias
    activations = {nn.Tanh: jnp.tanh, nn.ReLU: jax.nn.relu}
    if type(module) not in activations:
        raise SystemExit(f"the gymnax baseline supports Tanh and ReLU, not {module}")
    return activations[type(module)]


def gymnax_job(model: Any, env_id: str, batch: int) -> Job:
    env, params = gymnax.make(env_id)
    layers = [jax_layer(module) for module in actor_layers(model)]

    def step(carry: Any) -> Any:
        x, state, key, running, returns, lengths = carry
        for layer in layers:
            x = layer(x)
        keys = jax.random.split(key, batch + 1)
        obs, state, reward, terminated, truncated, _ = jax.vmap(env.step, (0, 0, 0, None))(
            keys[1:], state, greedy(model, x, jnp), params
        )
        # gymnax restarts a finished episode at once; steps after the first episode do not count.
        still_running = running & ~terminated & ~truncated
        return obs, state, keys[0], still_running, returns + reward * running, lengths + running

    def rollout(seed: Any) -> tuple[Any, Any]:
        reset_key, step_key = jax.random.split(jax.random.key(seed))
        obs, state = jax.vmap(env.reset, (0, None))(jax.random.split(reset_key, batch), params)
        start = (obs, state, step_key, jnp.ones(batch, bool), jnp.zeros(batch), jnp.zeros(batch, int))
        *_, returns, lengths = jax.lax.while_loop(lambda carry: carry[3].any(), step, start)
        return returns, lengths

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
    parser = argparse.ArgumentParser(description="Time the Python ways to evaluate a policy.")
    parser.add_argument("env_id")
    parser.add_argument("zip", type=Path, help="a PPO policy for discrete actions, or else SAC")
    parser.add_argument("onnx", type=Path, help="the same policy")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    if args.repeats < 1:
        parser.error("--repeats must be at least 1")

    jax.config.update("jax_platforms", "cpu")
    model = load(args.zip, args.env_id)
    runners: list[tuple[str, Callable[[Any, str, int], Job], list[int]]] = [
        ("gymnax", gymnax_job, [16, 64, 256, 1024, 4096, 16384]),
        ("EnvPool with ONNX Runtime", partial(envpool_job, args.onnx), [256, 1024]),
        ("SB3", sb3_job, [64, 512]),
    ]
    results = [
        {"runner": runner, "batch": batch} | measure(make_job(model, args.env_id, batch), args.repeats)
        for runner, make_job, batches in runners
        for batch in batches
    ]
    print(json.dumps(results))


if __name__ == "__main__":
    main()
