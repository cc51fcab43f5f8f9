"""Waits for the extension's work, and does on this thread what it asks for."""

import json
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

from episcope_bridge import wire

from . import _native
from ._errors import EpiscopeError

# Ctrl-C is heard between two waits.
WAIT_MILLISECONDS = 50

Exchange = Callable[[int, bytes], bytes]
OnProgress = Callable[[str, int, int], object]


class Output(NamedTuple):
    about: Any
    printed: str | None
    binary: bytes


def _refuse(_engine: int, _request: bytes) -> bytes:
    return wire.failure("the environment is no longer at hand; evaluate the policy again")


def finish(
    call: _native.Call,
    exchange: Exchange = _refuse,
    on_progress: OnProgress | None = None,
    on_trial: Callable[[_native.Trial], bytes] | None = None,
    is_wanted: Callable[[], bool] = lambda: True,
) -> Output:
    try:
        while is_wanted():
            match call.next(WAIT_MILLISECONDS):
                case "exchange", engine, request:
                    call.answer(exchange(engine, request))
                case "progress", policy, cell, cells, share, episodes if on_progress:
                    on_progress(policy, round((cell + min(share, 1)) * episodes), cells * episodes)
                case "trial", trial if on_trial:
                    call.answer(on_trial(trial))
                case "done", about, printed, binary:
                    return Output(json.loads(about), printed, binary)
                case "failed", message:
                    raise EpiscopeError(message)
        raise EpiscopeError("it was interrupted")
    finally:
        call.close()


class Progress:
    """A bar on standard error, or a function that gets the episodes that are done and those in all."""

    def __init__(self, wanted: bool | Callable[[int, int], object] | None) -> None:
        is_watched = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
        self._wanted = is_watched if wanted is None else wanted
        self._delay = 0.5 if wanted is None else 0
        self._bar: Any = None

    def __call__(self, policy: str, done: int, total: int) -> None:
        if callable(self._wanted):
            self._wanted(done, total)
        elif self._wanted and total:
            if self._bar is None:
                from tqdm import tqdm

                self._bar = tqdm(total=total, unit=" episodes", delay=self._delay, leave=False, miniters=0)
            self._bar.total = total
            self._bar.set_description("".join(filter(str.isprintable, policy)), refresh=False)
            self._bar.update(done - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
