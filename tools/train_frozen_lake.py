"""Trains the FrozenLake example. Usage: python -m tools.train_frozen_lake"""

import pickle

import gymnasium as gym
import numpy as np

from tools.common.files import REPOSITORY
from tools.common.tabular import as_array, q_learning, solve

ENV_ID = "FrozenLake-v1"
# Few enough that some choices are still wrong.
EPISODES = 2_000


def main() -> None:
    env = gym.make(ENV_ID)
    table = as_array(q_learning(env, EPISODES), 16)
    model = {"env_id": ENV_ID, "map_name": "4x4", "is_slippery": True, "gamma": 0.99, "qtable": table}
    (REPOSITORY / f"public/examples/q-learning_{ENV_ID}.pkl").write_bytes(pickle.dumps(model))
    print(solve(env, lambda state: np.eye(4)[table[state].argmax()], 100))


if __name__ == "__main__":
    main()
