"""What a worker does: it plays some of a trial's episodes."""

import contextlib
import functools
import hashlib
import inspect
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from episcope_bridge.changes import wrappers_of
from episcope_bridge.trial import signature

from . import _native
from ._calls import finish
from ._environments import Environments
from ._errors import EpiscopeError
from ._randomness import undisturbed

# Environments in Python seed the global generators, so the threads of one process take turns.
TURN = threading.Lock()


class Parcel:
    """Environments on their way to a worker. Only for another process are they pickled, with their code."""

    def __init__(self, environments: Environments) -> None:
        self._environments: Environments | None = Environments(served=environments.served)
        self._pickled = b""
        # Workers in this process see when it is taken back, and stop.
        self.is_wanted = True
        self.catalogue = environments.catalogue
        self.signatures, self.traits = _examined(environments)

    def __getstate__(self) -> dict[str, Any]:
        if self.catalogue and not self._pickled:
            import cloudpickle

            with TURN:
                self._pickled = cloudpickle.dumps(self._environments)
        return vars(self) | {"_environments": None if self.catalogue else Environments()}

    def open(self) -> Environments:
        if self._environments is None:
            import cloudpickle

            self._environments = cloudpickle.loads(self._pickled)
            if _examined(self._environments)[0] != self.signatures:
                raise EpiscopeError(
                    "a worker's copy of the environment behaves otherwise than the one here; "
                    "give a function that makes it, and install the same versions everywhere"
                )
        return self._environments


def _code(member: Any) -> str:
    """Of a method whose source is in no file, as in a notebook."""
    code = getattr(member, "__code__", None)
    constants = [one for one in code.co_consts if not inspect.iscode(one)] if code else []
    return repr((code.co_code, code.co_names, constants)) if code else ""


def _traits(layer: Any) -> str:
    """Its code and its plain attributes."""
    plain = {name: value for name, value in vars(layer).items() if isinstance(value, (int, float, str))}
    try:
        return repr(plain) + inspect.getsource(inspect.getmodule(type(layer)) or type(layer))
    except (OSError, TypeError):
        return repr(plain) + "".join(map(_code, vars(type(layer)).values()))


def _examined(environments: Environments) -> tuple[list[bytes], list[str]]:
    signatures: list[bytes] = []
    traits: list[str] = []
    for served in environments.served:
        with undisturbed(), contextlib.closing(served.copy("")) as copy:
            signatures.append(signature(copy))
            outermost = getattr(copy.env, "_env", copy.env)
            traits += map(_traits, (*wrappers_of(outermost), copy.inner))
    return signatures, traits


@dataclass(frozen=True)
class Work:
    """All that a worker needs for any part of one trial."""

    request: str
    files: list[tuple[str, bytes]]
    parcel: Parcel
    version: str = _native.VERSION

    @functools.cached_property
    def key(self) -> str:
        """Differs whenever the result may."""
        parcel, digest = self.parcel, hashlib.sha256(_build())
        texts = [self.request, *(path for path, _ in self.files), *parcel.traits]
        contents = [parcel.catalogue, *parcel.signatures, *(content for _, content in self.files)]
        for part in [text.encode(errors="replace") for text in texts] + contents:
            digest.update(hashlib.sha256(part).digest())
        return digest.hexdigest()[:32]


@functools.cache
def _build() -> bytes:
    return hashlib.sha256(Path(_native.__file__).read_bytes()).digest()


def play(work: Work, first: int, count: int) -> bytes:
    if work.version != _native.VERSION:
        raise EpiscopeError(f"a worker has Episcope {_native.VERSION}, but this machine has {work.version}")
    turn = TURN if work.parcel.catalogue else contextlib.nullcontext()
    with turn, work.parcel.open().running() as exchange:
        call = _native.play_part(work.parcel.catalogue, work.request, work.files, first, count)
        return finish(call, exchange, is_wanted=lambda: work.parcel.is_wanted).binary
