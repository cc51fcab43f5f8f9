"""A narrow MiniHack agent with the tensors and the arithmetic of PAIRED's."""

from itertools import pairwise
from pathlib import Path
from typing import Any

import torch
from nle import nethack
from torch import nn

CROP, HIDDEN, ACTIONS = 9, 32, 10
ROWS, COLUMNS = nethack.DUNGEON_SHAPE
# As NLE gave them when that code was written. Later versions add two at the end.
STATISTICS = 25


def holding(**parts: nn.Module) -> Any:
    return nn.ModuleDict(parts)


def tower(*channels: int) -> nn.Sequential:
    pairs = pairwise(channels)
    return nn.Sequential(*(part for pair in pairs for part in (nn.Conv2d(*pair, 3, padding=1), nn.ELU())))


class Agent(nn.Module):
    def __init__(self, embedding: int = 4) -> None:
        super().__init__()
        offsets = torch.arange(CROP) - (CROP + 1) // 2
        self.crop = nn.Module()
        self.crop.register_buffer("width_grid", (2 / (COLUMNS - 1) * offsets).repeat(CROP, 1))
        self.crop.register_buffer("height_grid", (2 / (ROWS - 1) * offsets)[:, None].repeat(1, CROP))
        self.embed = nn.Embedding(nethack.MAX_GLYPH, embedding)
        self.extract_representation = tower(embedding, 2, 1)
        self.extract_crop_representation = tower(embedding, 8, 4)
        self.embed_blstats = nn.Sequential(
            nn.Linear(STATISTICS, embedding), nn.ReLU(), nn.Linear(embedding, embedding), nn.ReLU()
        )
        features = embedding + 4 * CROP * CROP + ROWS * COLUMNS
        self.fc = nn.Sequential(nn.Linear(features, HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, HIDDEN), nn.ReLU())
        self.rnn = holding(rnn=nn.LSTM(HIDDEN, HIDDEN))
        self.policy = holding(linear=nn.Linear(HIDDEN, ACTIONS))
        self.baseline = nn.Linear(HIDDEN, 1)

    def features(self, glyphs: Any, blstats: Any, sees_map: bool = True) -> Any:
        """The towers see columns before rows."""
        steps = torch.arange(CROP)
        padded = nn.functional.pad(glyphs.long(), [(CROP + 1) // 2] * 4)
        columns, rows = (blstats[:, axis, None].long() + steps for axis in (0, 1))
        crop = padded[torch.arange(len(glyphs))[:, None, None], rows[:, :, None], columns[:, None, :]]
        near = self.extract_crop_representation(self.embed(crop).transpose(1, 3)).flatten(1)
        whole = torch.zeros(len(glyphs), ROWS * COLUMNS)
        if sees_map:
            whole = self.extract_representation(self.embed(glyphs.long()).transpose(1, 3)).flatten(1)
        return self.fc(torch.cat([self.embed_blstats(blstats[:, :STATISTICS].float()), near, whole], 1))

    def forward(self, observation: dict[str, Any], state: Any) -> tuple[Any, Any, Any]:
        """The logits, the value and the next state."""
        output, state = self.rnn.rnn(
            self.features(observation["glyphs"], observation["blstats"])[None], state
        )
        return self.policy.linear(output[0]), self.baseline(output[0]), state


def load(model_tar: Path) -> Agent:
    agent = Agent()
    agent.load_state_dict(torch.load(model_tar)["runner_state_dict"]["agent_state_dict"]["agent"])
    return agent.eval()


class Greedy:
    """The agent as a callable, for `record`."""

    def __init__(self, agent: Agent) -> None:
        self.agent = agent
        self.reset()

    def reset(self) -> None:
        self.state = None

    @torch.no_grad()
    def outputs(self, observation: dict[str, Any]) -> Any:
        """The logits, and then the value."""
        batch = {key: torch.tensor(value)[None] for key, value in observation.items()}
        logits, value, self.state = self.agent(batch, self.state)
        return torch.cat([logits[0], value[0]])

    def __call__(self, observation: dict[str, Any]) -> int:
        return int(self.outputs(observation)[:ACTIONS].argmax())
