"""Episodes recorded during a run, for environments that cannot play them again.

A tape is a file that every subprocess can read, and lasts as long as the bridge.
"""

import hashlib
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import wire
from .errors import BridgeError
from .lanes import LiveLane, Moment


class Entry(NamedTuple):
    # The action that led to the moment. A reset has none.
    action: bytes
    moment: Moment
    picture: bytes


def _digest(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()[:24]


def _read(path: Path) -> list[Entry]:
    reader, entries = wire.Reader(path.read_bytes()), []
    try:
        while True:
            action, end, numbers = (
                reader.blob(),
                reader.number(),
                np.frombuffer(reader.blob(), "<f8").tolist(),
            )
            entries.append(Entry(action, Moment(end, numbers, zlib.decompress(reader.blob())), reader.blob()))
    except BridgeError:
        return entries


@dataclass(frozen=True)
class Shelf:
    folder: Path
    most_bytes: int
    # A `multiprocessing.Value`, shared by the subprocesses.
    used_bytes: Any

    def place(self, env: str, seed: int, run: str) -> Path:
        return self.folder / _digest(env) / str(seed) / _digest(run)

    def find(self, env: str, seed: int, actions: NDArray[np.float32]) -> list[Entry] | None:
        """The latest tape of an episode with just these actions."""
        paths = self.place(env, seed, "").parent.glob("*")
        tapes = map(_read, sorted(paths, key=lambda path: -path.stat().st_mtime_ns))
        return next(
            (tape for tape in tapes if b"".join(one.action for one in tape) == actions.tobytes()), None
        )

    def _count(self, size: int) -> None:
        with self.used_bytes.get_lock():
            if self.used_bytes.value + size > self.most_bytes:
                raise BridgeError(
                    f"the recordings have reached their limit of {self.most_bytes / 2**30:g} GiB; "
                    "record fewer episodes, or start the bridge again with a larger --record-limit"
                )
            self.used_bytes.value += size

    def clear(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._count(-path.stat().st_size if path.exists() else 0)
        path.write_bytes(b"")

    def append(self, path: Path, entry: Entry) -> None:
        end, numbers, observation = entry.moment
        blobs = np.array(numbers, "<f8").tobytes(), zlib.compress(observation, 1), entry.picture
        encoded = wire.blob(entry.action) + wire.number(end) + b"".join(map(wire.blob, blobs))
        self._count(len(encoded))
        with path.open("ab") as file:
            file.write(encoded)


@dataclass
class TapedLane:
    """Records each episode, unless it may play back one that the same run has recorded."""

    live: LiveLane
    has_frames: bool
    shelf: Shelf
    env: str
    run: str
    plays_back: bool
    _path: Path = Path()
    _unplayed: list[Entry] | None = None

    def _keep(self, action: bytes, moment: Moment) -> Moment:
        self.shelf.append(self._path, Entry(action, moment, self.live.picture() if self.has_frames else b""))
        return moment

    def _play(self, unplayed: list[Entry], action: bytes) -> Moment:
        if not unplayed or unplayed[-1].action != action:
            raise BridgeError("the recording of this episode is incomplete or of another run; run it again")
        return unplayed.pop().moment

    def reset(self, seed: int) -> Moment:
        self._path = self.shelf.place(self.env, seed, self.run)
        self._unplayed = _read(self._path)[::-1] if self.plays_back and self._path.exists() else None
        if self._unplayed is not None:
            return self._play(self._unplayed, b"")
        self.shelf.clear(self._path)
        return self._keep(b"", self.live.reset(seed))

    def step(self, action: NDArray[np.float32]) -> Moment:
        if self._unplayed is not None:
            return self._play(self._unplayed, action.tobytes())
        return self._keep(action.tobytes(), self.live.step(action))
