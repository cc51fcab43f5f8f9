"""Deals trials out to workers in parts, plays again what a worker loses, and keeps what is finished.

A command is run twice. The first time it only names its trials. The second time each gets the episodes
that the workers have played, so all else about the result is made just as on one machine.
"""

import collections
import concurrent.futures as futures
import functools
import math
import os
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from . import _native
from ._calls import OnProgress
from ._environments import Environments
from ._errors import EpiscopeError, warn
from ._files import write_whole
from ._parts import Parcel, Work, play

ATTEMPTS = 4
# Several for each worker, so that they finish together.
PARTS_PER_WORKER = 4
FEWEST_EPISODES, MOST_EPISODES = 4, 50_000
# For an executor that does not say.
USUAL_WORKERS = 32
WAIT_SECONDS = 0.1


def _pass_on(target: futures.Future[bytes], finished: futures.Future[bytes]) -> None:
    if error := finished.exception():
        target.set_exception(error)
    else:
        target.set_result(finished.result())


class RayExecutor(futures.Executor):
    """Runs `play` on Ray's cluster. A trial's files are sent once for all its parts."""

    def __init__(self) -> None:
        import ray

        if not ray.is_initialized():
            ray.init()
        self._ray = ray
        self._task = ray.remote(num_cpus=1)(play)
        self._sent: tuple[Any, Any] = None, None
        self._running: dict[futures.Future[bytes], Any] = {}
        self._max_workers = max(1, int(ray.cluster_resources().get("CPU", 1)))

    def submit(self, _play: Callable[..., Any], /, *arguments: Any, **_: Any) -> futures.Future[Any]:
        work, *episodes = arguments
        if self._sent[0] is not work:
            self._sent = work, self._ray.put(work)
        reference = self._task.remote(self._sent[1], *episodes)
        # Ray's own future must not be cancelled, or its thread would fail to set the result.
        future = futures.Future[bytes]()
        future.set_running_or_notify_cancel()
        reference.future().add_done_callback(functools.partial(_pass_on, future))
        self._running = {own: kept for own, kept in self._running.items() if not own.done()}
        self._running[future] = reference
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        for future, reference in self._running.items():
            if not future.done():
                self._ray.cancel(reference)


@dataclass
class _Trial:
    work: Work
    policy: str
    replies: dict[int, bytes] = field(default_factory=dict)
    unplayed: int = 0


@dataclass
class _Part:
    trial: _Trial
    first: int
    count: int
    failures: int = 0


class Spread:
    def __init__(
        self,
        executor: futures.Executor | None,
        workers: int | None,
        folder: Path | None,
        environments: Environments,
        portable: Callable[[str], str],
        on_progress: OnProgress,
    ) -> None:
        """Without an executor this machine plays. `portable` takes temporary folders out of a text."""
        self._parcel, self._folder, self._portable = Parcel(environments), folder, portable
        self._here = futures.ThreadPoolExecutor(1 if environments.served else workers or os.cpu_count())
        self._executor = executor or self._here
        self._workers: int = workers or getattr(self._executor, "_max_workers", USUAL_WORKERS)
        self._on_progress = on_progress
        self._replies: dict[str, bytes] = {}
        self._done = self._total = 0
        if folder:
            folder.mkdir(parents=True, exist_ok=True)

    def close(self) -> None:
        self._parcel.is_wanted = False
        self._here.shutdown(cancel_futures=True)

    def reply(self, trial: _native.Trial) -> bytes:
        """A trial that follows from others, such as a retest, is played only now."""
        key = self._work(trial).key
        if key not in self._replies:
            self.play([trial])
        return self._replies[key]

    def play(self, trials: list[_native.Trial]) -> None:
        self._total += sum(trial.episodes for trial in trials)
        fresh, again = self._parts(trials), collections.deque[_Part]()
        running: dict[futures.Future[bytes], _Part] = {}
        try:
            while True:
                while len(running) < 2 * self._workers and (
                    part := again.pop() if again else next(fresh, None)
                ):
                    running[self._submit(part)] = part
                if not running:
                    return
                for future in futures.wait(running, WAIT_SECONDS, futures.FIRST_COMPLETED).done:
                    part = running.pop(future)
                    if not self._take(part, future):
                        again.append(part)
        finally:
            for future in running:
                future.cancel()

    def _work(self, trial: _native.Trial) -> Work:
        files = [(self._portable(path), content) for path, content in trial.files()]
        return Work(self._portable(trial.request), files, self._parcel)

    def _parts(self, trials: list[_native.Trial]) -> Iterator[_Part]:
        """Lazily, so that only the files of the trials under way are in memory."""
        wanted = math.ceil(PARTS_PER_WORKER * self._workers / max(len(trials), 1))
        for planned in trials:
            trial, episodes = _Trial(self._work(planned), self._portable(planned.policy)), planned.episodes
            if trial.work.key in self._replies or self._resume(trial.work.key):
                self._advance(trial, episodes)
                continue
            size = min(max(math.ceil(episodes / wanted), FEWEST_EPISODES), MOST_EPISODES)
            trial.unplayed = episodes
            yield from (
                _Part(trial, first, min(size, episodes - first)) for first in range(0, episodes, size)
            )

    def _submit(self, part: _Part) -> futures.Future[bytes]:
        try:
            return self._executor.submit(play, part.trial.work, part.first, part.count)
        except futures.BrokenExecutor:
            warn("The executor has lost a worker and takes no more work, so this machine plays the rest.")
            self._executor = self._here
            return self._submit(part)

    def _take(self, part: _Part, future: futures.Future[bytes]) -> bool:
        """Whether the part was played."""
        trial = part.trial
        try:
            trial.replies[part.first] = future.result()
        except EpiscopeError:
            raise
        except Exception as error:
            part.failures += 1
            if part.failures < ATTEMPTS:
                return False
            raise EpiscopeError(
                f"{trial.policy}: a part was lost {ATTEMPTS} times, at last by {error!r}"
            ) from error
        trial.unplayed -= part.count
        if not trial.unplayed:
            reply, is_whole = _native.join_parts([reply for _, reply in sorted(trial.replies.items())])
            self._replies[trial.work.key] = reply
            if is_whole and self._folder:
                write_whole(self._folder / f"{trial.work.key}.trial", _checksum(reply) + reply)
        self._advance(trial, part.count)
        return True

    def _resume(self, key: str) -> bool:
        """A damaged file is as good as none."""
        path = self._folder / f"{key}.trial" if self._folder else None
        kept = path.read_bytes() if path and path.is_file() else b""
        if kept[4:] and kept[:4] == _checksum(kept[4:]):
            self._replies[key] = kept[4:]
        return key in self._replies

    def _advance(self, trial: _Trial, episodes: int) -> None:
        self._done += episodes
        self._on_progress(trial.policy, self._done, self._total)


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(4, "little")
