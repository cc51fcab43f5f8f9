"""The `episcope` command: the native program's commands, with environments in Python and `view`."""

import contextlib
import os
import signal
import sys

from episcope_bridge.cli import prepare_process
from episcope_bridge.errors import BridgeError

from . import _native, _view_command
from ._calls import finish
from ._environments import Environments
from ._errors import EpiscopeError


def _take_environments(words: list[str]) -> tuple[list[str], list[str]]:
    """The values of `--env`, and the other words."""
    names, others, rest = [], [], iter(words)
    for word in rest:
        if word == "--":
            others += [word, *rest]
        elif word.startswith("--env="):
            names.append(word.removeprefix("--env="))
        elif word == "--env" and (name := next(rest, None)) is not None:
            names.append(name)
        else:
            others.append(word)
    return names, others


def _run(words: list[str]) -> int:
    names, others = _take_environments(words)
    # What an environment prints would spoil the JSON.
    with contextlib.redirect_stdout(sys.stderr):
        environments = Environments.of(names)
        flags = [f"--env={name}" for name in environments.ids]
        # From here on Ctrl-C is the program's own.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        with environments.running() as exchange:
            call = _native.run_in_terminal(environments.catalogue, [*others[:1], *flags, *others[1:]])
            return int(finish(call, exchange).about)


def main() -> None:
    prepare_process()
    try:
        if sys.argv[1:2] == ["view"]:
            return _view_command.main(sys.argv[2:])
        # As in the native program: Mesa's drivers print an error if this is not set.
        if sys.platform == "linux":
            os.environ.setdefault("XDG_RUNTIME_DIR", "/nonexistent")
        sys.exit(_run(sys.argv[1:]))
    except (BridgeError, EpiscopeError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(0 if sys.argv[1:2] == ["view"] else 130)


if __name__ == "__main__":
    main()
