"""Environments that workers import. Nothing here needs torch, so a worker starts quickly."""

import os
import signal
from pathlib import Path

import gymnasium as gym


class Fatal(gym.Wrapper):
    """Kills the first worker that comes to seed 9, and notes which that was."""

    def __init__(self, note, driver):
        super().__init__(gym.make("CartPole-v1", max_episode_steps=30, sutton_barto_reward=True))
        self.note, self.driver = Path(note), driver

    def reset(self, *, seed=None, options=None):
        if seed == 9 and os.getpid() != self.driver and not self.note.exists():
            self.note.write_text(str(os.getpid()))
            os.kill(os.getpid(), signal.SIGKILL)
        return super().reset(seed=seed)
