"""Checks that the file made of a live policy acts as the policy does."""

from pathlib import Path
from typing import Any

import numpy as np

from episcope_bridge.catalogue import Description, listing
from episcope_bridge.spaces import Actions, Entry, Observations, kind_of

from . import _native
from ._calls import finish
from ._errors import EpiscopeError

NAME = "live/spaces"
PROBES = 64
LARGE_OBSERVATION, PROBES_IF_LARGE = 1000, 8
# It allows for a GPU's rounding.
TOLERANCE = 2e-3


def _values(entry: Entry, count: int, statistics: Any, random: np.random.Generator) -> Any:
    space, shape = entry.space, (count, *entry.space.shape)
    if kind_of(space) != "Box":
        options = 2 if kind_of(space) == "MultiBinary" else getattr(space, "nvec", None)
        drawn = random.integers(space.n if options is None else options, size=shape)
        return (drawn + getattr(space, "start", 0)).astype(space.dtype)
    if space.dtype.kind != "f":
        return random.integers(
            space.low, np.minimum(space.high, space.low + 255.0), shape, endpoint=True
        ).astype(space.dtype)
    # Of several sizes, so that a branch on the observation is taken both ways.
    values = random.normal(size=shape) * np.resize([0.03, 0.3, 1, 3], count).reshape(
        -1, *[1] * len(space.shape)
    )
    moments = getattr(statistics, "obs_rms", None)
    moments = moments.get(entry.name) if isinstance(moments, dict) else moments
    if moments is not None and moments.mean.shape == space.shape:
        values = moments.mean + values * np.sqrt(moments.var)
    return np.clip(values, space.low, space.high).astype(np.float32).astype(space.dtype)


class Probes:
    """Observations, and an environment that has only their spaces."""

    def __init__(self, observation_space: Any, action_space: Any, statistics: Any) -> None:
        self.observation_space, self.action_space = observation_space, action_space
        self._observations, random = Observations(observation_space), np.random.default_rng(0)
        self.count = PROBES if self._observations.size < LARGE_OBSERVATION else PROBES_IF_LARGE
        entries = self._observations.entries
        leaves = [_values(entry, self.count, statistics, random) for entry in entries]
        self._rows = np.hstack([leaf.reshape(self.count, -1) for leaf in leaves]).astype(np.float32)
        # With a first axis over the probes, and as the network gets them.
        self.batch = _nested(entries, leaves)
        if statistics is not None:
            self.batch = statistics.normalize_obs(self.batch)

    def one(self, index: int) -> Any:
        entries = self._observations.entries
        return _nested(entries, [entry.of(self.batch)[index] for entry in entries])

    def reset(self, seed: int) -> tuple[Any, dict[str, Any]]:
        return self.one(0), {}

    def step(self, action: Any) -> Any:
        return self.one(0), 0.0, True, False, {}

    def compare(
        self, files: list[Path], flags: list[str], field: str, live: Any, is_sequential: bool
    ) -> None:
        """Raises unless the engine's `outputs` or `actions` are those in `live`."""
        spaces = self._observations.encode() + Actions(self.action_space).encode()
        words = ["eval", f"--env={NAME}", *flags, "--", *map(str, files)]
        call = _native.probe(listing([Description(NAME, spaces)]), words, self._rows.tolist(), is_sequential)
        ours = np.array(finish(call).about["results"][0][field], float)
        theirs = np.asarray(live, float).reshape(self.count, -1)
        if ours.shape != theirs.shape:
            raise EpiscopeError(f"it gives {theirs.shape[1]} numbers, but its file gives {ours.shape[1]}")
        scale = np.abs(theirs[np.isfinite(theirs)]).mean()
        differing = np.sum(~np.isclose(ours, theirs, TOLERANCE, TOLERANCE * scale).all(axis=1))
        # Rounding may tip a choice between two actions that are nearly as good.
        is_choice = np.asarray(live).dtype.kind != "f" or (
            field == "actions" and kind_of(self.action_space) != "Box"
        )
        if differing > is_choice * (self.count // PROBES):
            raise EpiscopeError(
                f"its file acts otherwise on {differing} of {self.count} observations; it may branch on "
                "the observation, compute outside torch, or keep a state that is not given as state="
            )


def _nested(entries: list[Entry], leaves: list[Any]) -> Any:
    """Tuples become dictionaries with numbers for keys, which `Entry.of` reads alike."""
    if not entries[0].path:
        return leaves[0]
    root: dict[Any, Any] = {}
    for entry, leaf in zip(entries, leaves, strict=True):
        branch = root
        for key in entry.path[:-1]:
            branch = branch.setdefault(key, {})
        branch[entry.path[-1]] = leaf
    return root
