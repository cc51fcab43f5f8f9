"""A failure that Episcope found, played again in Gymnasium.

Run this file to replay the recorded actions. To let a policy face the same start and disturbances:

    replay(lambda observation: model.predict(observation, deterministic=True)[0])
"""

import json
from collections import deque
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

# Each list has a row for each step. "actions" are what the environment took, after noise and delay.
FAILURE: dict[str, Any] = json.loads("{}")

ATTRIBUTES = {
    "CartPole": {
        "gravity": "gravity",
        "cart-mass": "masscart",
        "pole-mass": "masspole",
        "pole-half-length": "length",
        "force": "force_mag",
    },
    "Pendulum": {"gravity": "g", "mass": "m", "length": "l"},
    "Acrobot": {
        "upper-mass": "LINK_MASS_1",
        "lower-mass": "LINK_MASS_2",
        "upper-length": "LINK_LENGTH_1",
        "upper-centre-of-mass": "LINK_COM_POS_1",
        "lower-centre-of-mass": "LINK_COM_POS_2",
        "moment-of-inertia": "LINK_MOI",
    },
    "MountainCar": {"gravity": "gravity", "force": "force"},
    "MountainCarContinuous": {"power": "power"},
    "LunarLander": {"gravity": "gravity", "wind-power": "wind_power", "turbulence-power": "turbulence_power"},
}


def make(failure: dict[str, Any]) -> tuple[Any, str]:
    """The environment with the failure's parameters, and the name of its task."""
    arguments = {
        name.replace("-", "_"): value == "true"
        for name, value in failure["settings"].items()
        if name != "max-horizon"
    }
    name, parameters = failure["env"].replace("NoVel", ""), dict(failure["parameters"])
    task = name.rsplit("-v", 1)[0].replace("LanderContinuous", "Lander")
    wind = {"wind-power": 0.0, "turbulence-power": 0.0}
    if wind.keys() & parameters.keys():
        arguments["enable_wind"], parameters = True, wind | parameters
    env: Any = gym.make(name, max_episode_steps=failure["horizon"], **arguments)
    own = env.unwrapped
    for parameter, value in parameters.items():
        if parameter not in ATTRIBUTES.get(task, {}):
            raise ValueError(f"Gymnasium has no way to set {parameter} in {name}; it was {value}")
        setattr(own, ATTRIBUTES[task][parameter], value)
    if task == "CartPole":
        own.total_mass, own.polemass_length = own.masspole + own.masscart, own.masspole * own.length
    return env, task


def start(env: Any, task: str, failure: dict[str, Any]) -> Any:
    """Gives the first observation."""
    observation, _ = env.reset(seed=failure["seed"])
    if failure["start"] is None:
        return observation
    own, state = env.unwrapped, np.array(failure["start"])
    if hasattr(own, "set_state"):
        own.set_state(state[: own.model.nq], state[own.model.nq :])
        return own._get_obs()
    own.state = state
    if task in ("Pendulum", "Acrobot"):
        return own._get_obs() if task == "Pendulum" else own._get_ob()
    return state.astype(np.float32)


def pushed_step(env: Any, task: str, action: Any, push: float) -> Any:
    """Gymnasium takes no pushes, so each task is given its own by another way."""
    own = env.unwrapped
    if task == "CartPole":
        force = own.force_mag
        own.force_mag = force + (push if action == 1 else -push)
        outcome = env.step(action)
        own.force_mag = force
        return outcome
    if task == "Pendulum":
        own.max_torque = np.inf
        observation, reward, *rest = env.step(action + np.float32(push))
        return observation, reward + 0.001 * ((action[0] + push) ** 2 - action[0] ** 2), *rest
    if task == "Acrobot":
        own.AVAIL_TORQUE = [torque + push for torque in (-1.0, 0.0, 1.0)]
    else:
        position, velocity = map(float, own.state)
        own.state = np.array(
            [position, velocity + push * (own.force if task == "MountainCar" else own.power)]
        )
    return env.step(action)


def replay(policy: Callable[[Any], Any] | None = None, failure: dict[str, Any] = FAILURE) -> dict[str, Any]:
    """Plays to the end of the episode. After the failure's last step there are no more pushes or noise."""
    env, task = make(failure)
    space, observation = env.action_space, start(env, task, failure)
    is_discrete = isinstance(space, gym.spaces.Discrete)
    waiting: deque[Any] = deque()
    total, steps, terminated, truncated = 0.0, 0, False, False

    def now(kind: str) -> Any:
        rows = failure[kind] or []
        return np.array(rows[steps] if steps < len(rows) else 0, np.float32)

    while not (terminated or truncated) and (policy or steps < failure["steps"]):
        if policy is None:
            action = now("actions")
        else:
            seen = observation
            if failure["observation_noise"] or failure["hidden"]:
                seen = observation.astype(np.float32) + now("observation_noise")
                seen[failure["hidden"]] = 0
            action = np.asarray(policy(seen), np.float32)
            if failure["action_noise"]:
                action = np.clip(action, space.low, space.high) + now("action_noise")
            if steps == 0:
                waiting.extend([action if is_discrete else np.zeros_like(action)] * failure["delay"])
            waiting.append(action)
            action = waiting.popleft()
        action = int(action.item()) if is_discrete else np.clip(action, space.low, space.high)
        outcome = (
            pushed_step(env, task, action, now("pushes").item()) if failure["pushes"] else env.step(action)
        )
        observation, reward, terminated, truncated, _ = outcome
        total, steps = total + float(reward), steps + 1
    return {"steps": steps, "return": total, "terminated": bool(terminated), "observation": observation}


if __name__ == "__main__":
    played = replay()
    print(f"Episcope:  {FAILURE['steps']} steps, return {FAILURE['return']:.6g}, {FAILURE['ending']}")
    ending = "terminated" if played["terminated"] else "not terminated"
    print(f"Gymnasium: {played['steps']} steps, return {played['return']:.6g}, {ending}")
