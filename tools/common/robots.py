"""Gymnasium's MuJoCo and Fetch tasks."""

from typing import Any

import gymnasium as gym
import gymnasium_robotics
import mujoco
from gymnasium_robotics.utils import mujoco_utils


class JointTypes:
    """Gymnasium-Robotics compares joint types with enums, which in MuJoCo 4.1 no longer equal integers."""

    mjJNT_FREE, mjJNT_BALL, mjJNT_SLIDE, mjJNT_HINGE = range(4)


class PatchedMujoco:
    mjtJoint = JointTypes

    def __getattr__(self, name: str) -> Any:
        return getattr(mujoco, name)


def register() -> None:
    gym.register_envs(gymnasium_robotics)
    mujoco_utils.mujoco = PatchedMujoco()
