"""Maze agents as ucl-dark/paired lays them out, and MiniGrid environments for them."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import torch
from minigrid.core.grid import Grid
from minigrid.core.mission import MissionSpace
from minigrid.core.world_object import Goal, Lava, Wall
from minigrid.minigrid_env import MiniGridEnv
from torch import nn

VIEW = 5
ACTIONS = 7


class Holder(nn.Module):
    """Gives a module the extra level of naming that it has in the checkpoints."""

    def __init__(self, name: str, module: nn.Module) -> None:
        super().__init__()
        self.add_module(name, module)

    def forward(self, *inputs: Any) -> Any:
        return next(self.children())(*inputs)


class MazeAgent(nn.Module):
    def __init__(self, memory: str | None, size: int) -> None:
        super().__init__()
        self.image_conv = nn.Sequential(nn.Conv2d(3, 16, 3), nn.Flatten(), nn.ReLU())
        self.scalar_embed = nn.Linear(4, 5)
        width = features = 16 * (VIEW - 2) ** 2 + 5
        self.rnn = None
        if memory:
            self.rnn, width = Holder("rnn", {"lstm": nn.LSTM, "gru": nn.GRU}[memory](features, size)), size
        self.actor = nn.Sequential(
            nn.Sequential(nn.Linear(width, 32), nn.Tanh()), Holder("linear", nn.Linear(32, ACTIONS))
        )
        self.critic = nn.Sequential(nn.Sequential(nn.Linear(width, 32), nn.Tanh()), nn.Linear(32, 1))

    def decide(self, scaled: torch.Tensor, heading: torch.Tensor, state: Any, steps: int = 1) -> Any:
        """From channel-first images in tenths and one-hot headings to logits, values and the state."""
        x = torch.cat([self.image_conv(scaled), self.scalar_embed(heading)], dim=-1)
        if self.rnn:
            x, state = self.rnn(x.reshape(steps, -1, x.shape[-1]), state)
            x = x.reshape(-1, x.shape[-1])
        return self.actor(x), self.critic(x), state

    def forward(self, image: Any, direction: Any, state: Any = None, steps: int = 1) -> Any:
        """Takes a batch of MiniGrid's observations."""
        scaled = torch.as_tensor(image).float().permute(0, 3, 1, 2) / 10
        heading = nn.functional.one_hot(torch.as_tensor(direction).long().reshape(-1), 4).float()
        return self.decide(scaled, heading, state, steps)


def save_run(folder: Path, agents: dict[str, Any], updates: int, meta: dict[str, Any] | None = None) -> None:
    """With `meta` it is the run's last checkpoint, and otherwise an archived one."""
    folder.mkdir(parents=True, exist_ok=True)
    weights = {name: agent.state_dict() for name, agent in agents.items()}
    runner = {"agent_state_dict": weights, "num_updates": updates}
    torch.save({"runner_state_dict": runner}, folder / ("model.tar" if meta else f"model_{updates}.tar"))
    if meta:
        (folder / "meta.json").write_text(json.dumps({"xpid": folder.name, **meta}, indent=2) + "\n")


class DrawnMaze(MiniGridEnv):
    """MiniGrid's own dynamics and sight, on rows of #, ., L, S and G."""

    def __init__(self, rows: list[str], heading: int | None = None, **options: Any) -> None:
        self.rows, self.heading = rows, heading
        width, height = len(rows[0]), len(rows)
        usual = {"max_steps": 2 * width * height, "see_through_walls": True, "agent_view_size": VIEW}
        super().__init__(MissionSpace(lambda: "goal"), width=width, height=height, **(usual | options))

    def _gen_grid(self, width: int, height: int) -> None:
        self.grid = Grid(width, height)
        for (y, x), letter in np.ndenumerate(np.array([list(row) for row in self.rows])):
            if letter == "S":
                self.agent_pos = (x, y)
            elif letter != ".":
                self.grid.set(x, y, {"#": Wall, "L": Lava, "G": Goal}[letter]())
        self.agent_dir = self._rand_int(0, 4) if self.heading is None else self.heading


def rows_of(env: Any) -> list[str]:
    def letter(x: int, y: int) -> str:
        cell = env.grid.get(x, y)
        if (x, y) == tuple(env.agent_pos):
            return "S"
        return "." if cell is None else {"wall": "#", "lava": "L", "goal": "G"}[cell.type]

    return ["".join(letter(x, y) for x in range(env.width)) for y in range(env.height)]
