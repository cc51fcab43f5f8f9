"""Environments as a researcher might have written them last week."""

import os
import time
from typing import ClassVar

import gymnasium
import numpy as np
from gymnasium import spaces


class Walk(gymnasium.Env):
    """Walk to the origin. It has a dictionary, several choices at once, values in `info`, and frames."""

    metadata: ClassVar = {"render_modes": ["rgb_array"], "render_fps": 10}

    def __init__(self, stride=0.1, label="walk", render_mode=None):
        self.stride, self.render_mode = stride, render_mode
        self.action_space = spaces.MultiDiscrete([3, 3])
        self.observation_space = spaces.Dict(
            {"position": spaces.Box(-9, 9, (2,)), "phase": spaces.Discrete(3), "note": spaces.Text(5)}
        )

    def jitter(self):
        return self.np_random.normal(0, 0.01, 2)

    def observe(self):
        return {"position": self.position.astype(np.float32), "phase": self.steps % 3, "note": "hello"}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.episode, self.steps, self.position = seed, 0, self.np_random.uniform(-1, 1, 2)
        return self.observe(), {}

    def step(self, action):
        assert self.action_space.contains(action)
        self.steps += 1
        self.position = self.position + self.stride * (action - 1) + self.jitter()
        distance = float(np.linalg.norm(self.position))
        info = {"is_success": distance < 0.1, "distance": distance, "reward_time": -0.01}
        return self.observe(), -distance - 0.01, distance < 0.1, self.steps == 8, info

    def render(self):
        frame = np.full((64, 96, 3), 230, np.uint8)
        row, column = np.clip(self.position * 28 + (32, 48), 2, 61).astype(int)
        frame[row - 2 : row + 3, column - 2 : column + 3] = (200, 40, 40)
        return frame


def make_env(**arguments):
    return Walk(**arguments)


class Restless(Walk):
    def jitter(self):
        return np.random.default_rng().normal(0, 0.05, 2)


class GloballyRandom(Walk):
    def jitter(self):
        return np.random.normal(0, 0.01, 2)


class Solitary(Walk):
    """All copies in a process have one position, as if they shared a simulator."""

    shared: ClassVar = {}
    position = property(lambda self: self.shared["at"], lambda self, value: self.shared.update(at=value))


class Faulty(Walk):
    def step(self, action):
        if self.episode == 40:
            raise ZeroDivisionError("the <b>floor</b> gave way")
        if self.episode == 1040:
            os._exit(3)
        if self.episode == 2040:
            time.sleep(600)
        return super().step(action)


class Slow(Walk):
    def step(self, action):
        time.sleep(0.002)
        return super().step(action)


class Reach(gymnasium.Env):
    """A goal task whose `is_success` is always wrong, and whose `score/success` puts it right."""

    def __init__(self):
        keys = ("observation", "achieved_goal", "desired_goal")
        self.observation_space = spaces.Dict({key: spaces.Box(-9, 9, (2,)) for key in keys})
        self.action_space = spaces.Box(-1, 1, (2,))

    def observe(self):
        return {"observation": self.position, "achieved_goal": self.position, "desired_goal": self.goal}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.position, self.goal = self.np_random.uniform(-1, 1, (2, 2)).astype(np.float32)
        return self.observe(), {}

    def step(self, action):
        self.position = self.position + np.float32(0.02) * action
        is_near = np.linalg.norm(self.position - self.goal) < 0.1
        return (
            self.observe(),
            is_near - 1.0,
            False,
            False,
            {"is_success": not is_near, "score/success": is_near},
        )


def reach():
    return gymnasium.wrappers.TimeLimit(Reach(), 50)


class Pointer(gymnasium.Env):
    """A multi-task environment for an HIU-SAC log. Its rewards tell which arguments it was given."""

    def __init__(self, subtask=None, costs=(0, 0), robot="arm"):
        self.subtask, self.costs = subtask, -np.array(costs, float)
        self.observation_space, self.action_space = spaces.Box(-7, 7, (2,)), spaces.Box(-1, 1, (2,))

    def reset(self, *, seed=None, options=None):
        return np.zeros(2, np.float32), {}

    def step(self, action):
        reward = self.costs.sum() if self.subtask is None else self.costs[self.subtask]
        return np.zeros(2, np.float32), reward, False, False, {"reward_vector": self.costs}


class Spot(gymnasium.Env):
    """Say in which half of a picture the spot is."""

    def __init__(self, channels):
        self.observation_space = spaces.Box(0, 255, (36, 40, channels), np.uint8)
        self.action_space = spaces.Discrete(2)

    def observe(self):
        picture = self.np_random.integers(0, 256, self.observation_space.shape, np.uint8)
        self.side = self.np_random.integers(2)
        picture[:, 20 * self.side : 20 * self.side + 20, 0] = 255
        return picture

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.observe(), {}

    def step(self, action):
        reward = float(action == self.side)
        return self.observe(), reward, False, False, {}


def colour_spot():
    return gymnasium.wrappers.TimeLimit(Spot(3), 12)


def stacked_spot():
    return gymnasium.wrappers.TimeLimit(Spot(4), 12)


class Switches(gymnasium.Env):
    """Each switch pays by what the dials show. With `lamps` the observation is a dictionary."""

    def __init__(self, lamps):
        dials = spaces.MultiDiscrete([3, 5, 2])
        self.observation_space = spaces.Dict(dials=dials, lamps=spaces.MultiBinary(4)) if lamps else dials
        self.action_space = spaces.MultiBinary(3)

    def observe(self):
        self.dials, lamps = (
            self.np_random.integers([3, 5, 2]),
            self.np_random.integers(2, size=4, dtype=np.int8),
        )
        return {"dials": self.dials, "lamps": lamps} if self.observation_space.shape is None else self.dials

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.observe(), {}

    def step(self, action):
        reward = float(action @ (self.dials + np.array([1, 10, 100])))
        return self.observe(), reward, False, False, {}


def dials():
    return gymnasium.wrappers.TimeLimit(Switches(lamps=False), 20)


def dials_and_lamps():
    return gymnasium.wrappers.TimeLimit(Switches(lamps=True), 20)


def old_cartpole():
    import gym

    return gym.make("CartPole-v1")
