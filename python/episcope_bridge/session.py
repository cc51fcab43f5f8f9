"""Answers the page's requests, in a subprocess that holds the copies."""

import contextlib
import traceback
from pathlib import Path

from . import wire
from .catalogue import Served, listing
from .errors import BridgeError
from .lanes import Lane, LiveLane
from .retrace import Retrace
from .tapes import Shelf, TapedLane

LIST, OPEN, MOVE, PICTURE, OBSERVE = range(5)
IDLE, STEP, RESET = range(3)
LIVE, RECORD, PLAY_BACK = range(3)
# A suite goes round its environments, and some are slow to make.
KEPT_ENVIRONMENTS = 4
# The player shows this many episodes side by side.
KEPT_EPISODES = 6
MOST_OBSERVED_BYTES = 1 << 27


def explain(error: BaseException, where: str) -> str:
    """With the traceback from the point at which the bridge called the environment."""
    if isinstance(error, BridgeError):
        return f"{error}{where}"
    report, own = traceback.TracebackException.from_exception(error), Path(__file__).parent
    while len(report.stack) > 1 and Path(report.stack[0].filename).parent == own:
        del report.stack[0]
    return f"the environment raised {type(error).__name__}{where}:\n{''.join(report.format())}"


class Session:
    def __init__(self, catalogue: list[Served], shelf: Shelf) -> None:
        self._catalogue = {served.name: served for served in catalogue}
        self._shelf = shelf
        # By name and settings, with the one used last at the end.
        self._copies: dict[str, list[LiveLane]] = {}
        self._live: list[LiveLane] = []
        self._lanes: list[Lane] = []
        self._seeds: list[int] = []
        self._retraces: dict[tuple[str, int, bytes, bytes], Retrace] = {}
        self._seed: int | None = None

    def answer(self, message: bytes) -> bytes:
        self._seed = None
        try:
            reader = wire.Reader(message)
            request = reader.number()
            if request == MOVE:
                return self._move(reader)
            if request == OPEN:
                return self._open(reader)
            if request in (PICTURE, OBSERVE):
                return self._look(reader, request)
            if request == LIST:
                return listing([served.description for served in self._catalogue.values()])
            raise BridgeError("the bridge got a request that it does not know; reload the page")
        except Exception as error:
            if not isinstance(error, BridgeError):
                # A copy that has raised an exception may be in any state.
                self.close()
            return wire.failure(explain(error, "" if self._seed is None else f" (seed {self._seed})"))

    def _served(self, env: str) -> Served:
        """`env` is a name from the command line, followed by any settings."""
        name = env.partition(":")[0]
        if name not in self._catalogue:
            raise BridgeError(f"the bridge was not started with '{name:.80}'")
        return self._catalogue[name]

    def _prepare(self, env: str, count: int) -> list[LiveLane]:
        """At least `count` copies. Any that are open for a run are given up."""
        served, lanes = self._served(env), self._copies.pop(env, [])
        self._live, self._lanes = [], []
        while len(self._copies) >= (KEPT_ENVIRONMENTS if served.shares_process else 1):
            self._discard(next(iter(self._copies)))
        self._copies[env] = lanes
        while len(lanes) < count:
            lanes.append(LiveLane(served.copy(env.partition(":")[2]), served.infos))
        return lanes

    def _discard(self, env: str) -> None:
        self._retraces = {key: kept for key, kept in self._retraces.items() if key[0] != env}
        for lane in self._copies.pop(env):
            with contextlib.suppress(Exception):
                lane.copy.close()

    def close(self) -> None:
        self._live, self._lanes = [], []
        for env in list(self._copies):
            self._discard(env)

    def _open(self, reader: wire.Reader) -> bytes:
        env, count, taping, run = reader.text(), reader.number(), reader.number(), reader.text()
        served = self._served(env)
        if not 1 <= count <= served.copies_per_process:
            raise BridgeError(
                f"a process holds from 1 to {served.copies_per_process} copies of {served.name}"
            )
        self._retraces.clear()
        self._live, self._seeds = self._prepare(env, count)[:count], [0] * count
        self._lanes = [
            lane
            if taping == LIVE
            else TapedLane(lane, served.has_frames, self._shelf, env, run, taping == PLAY_BACK)
            for lane in self._live
        ]
        return wire.OK

    def _move(self, reader: wire.Reader) -> bytes:
        moves, seeds, actions = reader.blob(), reader.numbers(), reader.floats()
        is_whole = self._lanes and len(moves) == len(self._lanes) and len(seeds) == moves.count(RESET)
        if not is_whole or len(actions) != len(moves) * self._live[0].actions.size:
            raise BridgeError("the bridge was asked to move copies that it does not have")
        moments, rows = [], actions.reshape(len(moves), -1)
        for index, move in enumerate(moves):
            if move == RESET:
                self._seed = self._seeds[index] = seeds.pop(0)
                moments.append(self._lanes[index].reset(self._seed))
            elif move == STEP:
                self._seed = self._seeds[index]
                moments.append(self._lanes[index].step(rows[index]))
        return self._live[0].encode(moments)

    def _retrace(self, reader: wire.Reader) -> Retrace:
        env, seed, actions, checks = reader.text(), reader.number(), reader.floats(), reader.floats()
        key, steps = (env, seed, actions.tobytes(), checks.tobytes()), reader.number()
        if not (retrace := self._retraces.pop(key, None)):
            while len(self._retraces) >= (KEPT_EPISODES if self._served(env).shares_process else 1):
                del self._retraces[next(iter(self._retraces))]
            taken = [kept.lane for (other, *_), kept in self._retraces.items() if other == env]
            lane = next(lane for lane in self._prepare(env, len(taken) + 1) if lane not in taken)
            if (
                not steps
                or len(actions) != steps * lane.actions.size
                or not checks.size
                or checks.size % steps
            ):
                raise BridgeError("the episode does not have this environment's actions")
            rows = actions.reshape(steps, -1), checks.reshape(steps, -1)
            retrace = Retrace(lane, seed, *rows, self._shelf.find(env, seed, actions))
        self._retraces[key] = retrace
        return retrace

    def _look(self, reader: wire.Reader, request: int) -> bytes:
        retrace = self._retrace(reader)
        step, observations = min(reader.number(), retrace.steps), retrace.lane.observations
        if request == PICTURE:
            return retrace.picture(step)
        most = MOST_OBSERVED_BYTES // (observations.size * observations.dtype.itemsize)
        count = min(reader.number(), retrace.steps + 1 - step, most)
        return wire.deflated(retrace.lane.encode(list(retrace.moments(range(step, step + count)))))
