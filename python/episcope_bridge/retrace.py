"""Shows any step of an episode, from its tape or by playing its actions again."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from .errors import BridgeError
from .lanes import RUNNING, LiveLane, Moment
from .tapes import Entry

DIVERGED = (
    "the environment does not reproduce this episode; set the policy's 'Record episodes' to see it as it was"
)


class Retrace:
    def __init__(
        self,
        lane: LiveLane,
        seed: int,
        actions: NDArray[np.float32],
        checks: NDArray[np.float32],
        tape: list[Entry] | None,
    ) -> None:
        """`checks` has a row for each step: its reward, and the start of the observation that follows it."""
        self.lane, self._seed, self._actions, self._checks, self._tape = lane, seed, actions, checks, tape
        self.steps = len(actions)
        self._step = math.inf
        self._moment = Moment(RUNNING, [], b"")

    def _seek(self, step: int) -> Moment:
        if self._tape:
            return self._tape[step].moment
        position, self._step = self._step, math.inf
        if position > step:
            position, self._moment = 0, self.lane.reset(self._seed)
        for index in range(int(position), step):
            self._moment = self.lane.step(self._actions[index])
            expected = self._checks[index]
            observed = np.frombuffer(self._moment.observation, self.lane.observations.dtype)
            found = np.append(self._moment.numbers[0], observed[: len(expected) - 1]).astype("<f4")
            if not np.array_equal(found, expected, equal_nan=True):
                raise BridgeError(DIVERGED)
        self._step = step
        return self._moment

    def picture(self, step: int) -> bytes:
        if self._tape:
            return self._tape[step].picture
        # A new start state shows only in the step that follows it.
        if step == 0:
            self._seek(1)
        self._seek(step)
        return self.lane.picture()

    def moments(self, steps: range) -> Iterator[Moment]:
        return map(self._seek, steps)
