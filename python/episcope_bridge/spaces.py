"""Gymnasium's and Gym's spaces as the flat rows that the page uses. Neither library is imported."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import wire
from .errors import BridgeError

MOST_NUMBERS = 1 << 22
# A smaller grid of bytes, such as a maze's view, is no picture.
SHORTEST_SIDE = 24
LEAF_KINDS = ("Discrete", "MultiDiscrete", "MultiBinary", "Box")

Path = tuple[str | int, ...]


def kind_of(space: Any) -> str:
    names = [base.__name__ for base in type(space).__mro__]
    return next((name for name in names if name in (*LEAF_KINDS, "Dict", "Tuple")), names[0])


@dataclass(frozen=True)
class Entry:
    """A part of an observation that is one array."""

    path: Path
    space: Any
    place: slice

    @property
    def name(self) -> str:
        return ".".join(map(str, self.path))

    def of(self, observation: Any) -> Any:
        for key in self.path:
            observation = observation[key]
        return observation


def _leaves(space: Any, path: Path) -> Iterator[tuple[Path, Any]]:
    if kind_of(space) in LEAF_KINDS:
        yield path, space
    elif kind_of(space) in ("Dict", "Tuple"):
        children = space.spaces.items() if isinstance(space.spaces, Mapping) else enumerate(space.spaces)
        for key, child in children:
            yield from _leaves(child, (*path, key))


def _choices(space: Any) -> list[int]:
    counts = np.full(space.shape, 2) if kind_of(space) == "MultiBinary" else space.nvec
    return [int(count) for count in np.ravel(counts)]


def _picture(space: Any) -> tuple[int, int, int, bool] | None:
    """The height, width and channels, and whether the channels come first."""
    shape = (*space.shape, 1) if len(space.shape) == 2 else space.shape
    if space.dtype != np.uint8 or len(shape) != 3 or space.high.min() != 255:
        return None
    is_first = shape[0] < shape[2]
    height, width, channels = (*shape[1:], shape[0]) if is_first else shape
    return (height, width, channels, is_first) if min(height, width) >= SHORTEST_SIDE else None


def _box(shape: tuple[int, ...], low: Any, high: Any) -> bytes:
    with np.errstate(over="ignore"):
        bounds = [np.broadcast_to(bound, shape).astype("<f4") for bound in (low, high)]
    return b"\1" + wire.items(shape, wire.number) + b"".join(map(wire.array, bounds))


def _encode(space: Any) -> bytes:
    if kind_of(space) == "Discrete":
        return b"\0" + wire.number(int(space.n))
    if kind_of(space) != "Box":
        return b"\4" + wire.items(_choices(space), wire.number)
    if picture := _picture(space):
        return b"\2" + b"".join(map(wire.number, picture))
    return _box(space.shape, space.low, space.high)


class Observations:
    """Entries that hold no numbers, such as MiniGrid's mission, are left out."""

    def __init__(self, space: Any) -> None:
        self.entries: list[Entry] = []
        self.size = 0
        for path, leaf in _leaves(space, ()):
            start, self.size = self.size, self.size + math.prod(leaf.shape)
            self.entries.append(Entry(path, leaf, slice(start, self.size)))
        if not 0 < self.size <= MOST_NUMBERS:
            raise BridgeError(f"an observation must have from 1 to {MOST_NUMBERS:,} numbers, unlike {space}")
        self.are_bytes = all(entry.space.dtype == np.uint8 for entry in self.entries)
        self.dtype = np.dtype("u1" if self.are_bytes else "<f4")

    def as_bytes(self, observation: Any) -> bytes:
        is_row = isinstance(observation, np.ndarray) and observation.dtype == self.dtype
        if is_row and observation.size == self.size and not self.entries[0].path:
            return bytes(observation.tobytes())
        row = np.empty(self.size, self.dtype)
        for entry in self.entries:
            values, place = np.asarray(entry.of(observation)).ravel(), entry.place
            # NumPy would spread a single number over the whole row.
            if values.size != place.stop - place.start:
                raise BridgeError(
                    f"the environment gave {values.size} numbers for {entry.name or 'its observation'}, "
                    f"but its space has the shape {entry.space.shape}"
                )
            row[place] = values
        return row.tobytes()

    def encode(self) -> bytes:
        def leaf(entry: Entry) -> bytes:
            if kind_of(entry.space) == "MultiBinary":
                return _box(entry.space.shape, 0, 1)
            return _encode(entry.space)

        if not self.entries[0].path:
            return leaf(self.entries[0])
        return b"\3" + wire.items(self.entries, lambda entry: wire.text(entry.name) + leaf(entry))


class Actions:
    """In a row, a choice is its index from 0, whatever its space starts at."""

    def __init__(self, space: Any) -> None:
        self.space = space
        self.kind = kind_of(space)
        if self.kind not in LEAF_KINDS:
            raise BridgeError(f"an action must be discrete, multi-discrete or a box, unlike {space}")
        self.size = math.prod(space.shape)
        self._start = getattr(space, "start", 0)

    def read(self, row: NDArray[np.float32]) -> Any:
        if self.kind == "Discrete":
            return int(row.item()) + int(self._start)
        action = row.reshape(self.space.shape)
        if self.kind == "Box":
            # A float action stays in single precision, as a network gives it.
            return action.copy() if self.space.dtype.kind == "f" else action.round().astype(self.space.dtype)
        return action.astype(self.space.dtype) + self._start

    def encode(self) -> bytes:
        if self.kind == "Box":
            return _box(self.space.shape, self.space.low, self.space.high)
        return _encode(self.space)
