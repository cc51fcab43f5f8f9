"""`episcope view`: the bridge's server, with files for the page to open."""

import argparse
import os
import signal
import sys
import threading
from pathlib import Path

from episcope_bridge import cli
from episcope_bridge.errors import BridgeError

from . import _native
from ._calls import finish
from ._viewer import open_browser


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("episcope view", description="Open the page on files, from loopback.")
    add = parser.add_argument
    add("paths", nargs="*", metavar="PATH", help="policies, rollouts, logs, workspaces, or folders of them")
    add(
        "--env",
        dest="environments",
        action="append",
        default=[],
        metavar="ENV",
        help=f"also serve a Python environment: {cli.TARGETS}",
    )
    add("--no-browser", action="store_true", help="only print the address")
    add("--until-input-ends", action="store_true", help=argparse.SUPPRESS)
    cli.add_flags(parser)
    return parser


def _opened(paths: list[str]) -> dict[str, Path]:
    """Named as a drop would name them. A policy brings the statistics and settings that lie around it."""
    if not paths:
        return {}
    given = [Path(os.path.normpath(Path(path).absolute())) for path in paths]
    found = finish(_native.files(["eval", "--", *map(str, given)])).about
    files = list(dict.fromkeys(Path(os.path.normpath(path)) for path in found))
    if not files:
        raise BridgeError("there is no file in the paths given")
    above = os.path.commonpath([path.parent for path in (*given, *files)])
    return {path.relative_to(above).as_posix(): path for path in files}


def _end_with_input() -> None:
    while os.read(sys.stdin.fileno(), 1):
        pass
    os.kill(os.getpid(), signal.SIGTERM)


def main(words: list[str]) -> None:
    options = _parser().parse_args(words)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    if options.until_input_ends:
        threading.Thread(target=_end_with_input, daemon=True).start()

    def on_ready(url: str) -> None:
        if options.until_input_ends:
            # Nobody reads the pipe from here on, and an environment that prints would fill it.
            os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        if not options.no_browser:
            # A browser that stays in the foreground must not hold up the server.
            threading.Thread(target=open_browser, args=(url,), daemon=True).start()

    cli.serve(options, _opened(options.paths), on_ready)
