"""A small recurrent MiniHack agent of PAIRED's kind, and its route from `model.tar` to ONNX."""

from pathlib import Path
from typing import Any

import torch
from nle import nethack
from torch import nn

import episcope_bridge

CROP, HIDDEN, ACTIONS = 9, 32, 10


class Agent(nn.Module):
    """Embeds the glyphs about the hero, convolves them, and adds the hero's place before an LSTM."""

    def __init__(self, embedding: int = 4, filters: int = 8) -> None:
        super().__init__()
        self.embed = nn.Embedding(nethack.MAX_GLYPH + 1, embedding)
        self.convolve = nn.Sequential(
            nn.Conv2d(embedding, filters, 3, padding=1),
            nn.ELU(),
            nn.Conv2d(filters, 4, 3, padding=1),
            nn.ELU(),
        )
        self.mix = nn.Sequential(nn.Linear(4 * CROP * CROP + 2, 64), nn.ReLU())
        self.core = nn.LSTM(64, HIDDEN)
        self.actor = nn.Linear(HIDDEN, ACTIONS)

    def features(self, glyphs: Any, blstats: Any) -> Any:
        size = torch.tensor(glyphs.shape[:0:-1]).float()
        steps = torch.arange(CROP).float() - CROP // 2
        offsets = torch.stack(torch.meshgrid(steps, steps, indexing="xy"), -1)
        place = blstats[:, :2].float()
        grid = 2 * (place[:, None, None] + offsets) / (size - 1) - 1
        crop = nn.functional.grid_sample(glyphs[:, None].float(), grid, align_corners=True)
        seen = self.convolve(self.embed(crop.round().long().squeeze(1)).permute(0, 3, 1, 2))
        return self.mix(torch.cat([seen.flatten(1), (place - size / 2) / 8], 1))

    def forward(self, observation: dict[str, Any], state: Any) -> tuple[Any, Any]:
        output, state = self.core(self.features(observation["glyphs"], observation["blstats"])[None], state)
        return self.actor(output[0]), state


def start_state() -> tuple[Any, Any]:
    return torch.zeros(1, 1, HIDDEN), torch.zeros(1, 1, HIDDEN)


def load(model_tar: Path) -> Agent:
    agent = Agent()
    agent.load_state_dict(torch.load(model_tar)["runner_state_dict"]["agent_state_dict"]["agent"])
    return agent.eval()


def export(model_tar: Path, env_id: str, path: Path) -> None:
    episcope_bridge.export(load(model_tar), env_id, path, state=start_state())


class Greedy:
    """The agent as a callable, for `record`."""

    def __init__(self, agent: Agent) -> None:
        self.agent = agent
        self.reset()

    def reset(self) -> None:
        self.state = start_state()

    @torch.no_grad()
    def __call__(self, observation: dict[str, Any]) -> int:
        batch = {key: torch.tensor(value)[None] for key, value in observation.items()}
        logits, self.state = self.agent(batch, self.state)
        return int(logits.argmax())
