"""A lane plays one episode after another: live, or from a tape."""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from . import wire
from .copies import Copy, Step
from .infos import Infos
from .spaces import Actions, Observations

RUNNING, TERMINATED, TRUNCATED = range(3)


class Moment(NamedTuple):
    """What a reset or a step gives, as it is sent."""

    end: int
    numbers: list[float]
    observation: bytes


class Lane(Protocol):
    def reset(self, seed: int) -> Moment: ...

    def step(self, action: NDArray[np.float32]) -> Moment: ...


class LiveLane:
    def __init__(self, copy: Copy, infos: Infos) -> None:
        self.copy = copy
        self.observations = Observations(copy.env.observation_space)
        self.actions = Actions(copy.env.action_space)
        self._infos = infos

    def _moment(self, step: Step) -> Moment:
        end = TERMINATED if step.terminated else TRUNCATED if step.truncated else RUNNING
        return Moment(end, self._infos.numbers(step), self.observations.as_bytes(step.observation))

    def reset(self, seed: int) -> Moment:
        return self._moment(self.copy.reset(seed))

    def step(self, action: NDArray[np.float32]) -> Moment:
        return self._moment(self.copy.step(self.actions.read(action)))

    def picture(self) -> bytes:
        """A whole reply, so that a tape can keep it compressed."""
        pixels = self.copy.frame()
        height, width, _ = pixels.shape
        return wire.deflated(wire.OK + wire.number(width) + wire.number(height) + wire.array(pixels))

    def encode(self, moments: list[Moment]) -> bytes:
        ends, numbers, observations = zip(*moments, strict=True) if moments else ((), (), ())
        return b"".join(
            (
                wire.OK,
                wire.blob(bytes(ends)),
                wire.array(np.array(numbers, "<f8")),
                wire.number(self.observations.are_bytes),
                wire.number(len(moments) * self.observations.size * self.observations.dtype.itemsize),
                *observations,
            )
        )
