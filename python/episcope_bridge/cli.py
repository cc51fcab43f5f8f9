"""The `episcope-bridge` command."""

import argparse
import contextlib
import math
import os
import signal
import sys
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

from . import arguments
from .catalogue import Served, describe
from .environments import PRESETS, Recipe
from .errors import BridgeError
from .hosts import CONTEXT, Hosts
from .server import find_site, listen
from .session import explain
from .tapes import Shelf

TARGETS = "Id-v0, module:Id-v0, module:make or file.py:make"
MOST_COPIES = 256
# For the player, the Policy tab and other tabs.
SPARE_PROCESSES = 48


def _between(low: int, high: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if not low <= int(text) <= high:
            raise argparse.ArgumentTypeError(f"must be from {low} to {high}")
        return int(text)

    return whole_number


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "episcope-bridge", description="Serve Episcope with Python environments, and print its address."
    )
    parser.add_argument("environments", nargs="+", metavar="ENV", help=TARGETS)
    add_flags(parser)
    return parser


def add_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--kwargs",
        nargs="+",
        action="extend",
        default=[],
        metavar="NAME=VALUE",
        help="constructor arguments for every ENV; a JSON object is taken too",
    )
    add("--variant", type=Path, metavar="PATH", help="take arguments from a multi-task log's variant.json")
    add(
        "--preset",
        choices=PRESETS,
        default="auto",
        help="auto gives MiniHack ids ten actions, glyphs and blstats",
    )
    add("--success", metavar="KEY", help="the key of info that tells success, if it is not found")
    add("--copies", type=_between(1, MOST_COPIES), default=16, metavar="N", help="episodes at a time (16)")
    add("--processes", type=_between(1, MOST_COPIES), metavar="N", help="processes that hold the copies")
    add("--port", type=_between(0, 65535), help="the first free one from 8750 by default; 0 takes any")
    add("--no-frames", action="store_true", help="never render")
    add("--record-limit", type=float, default=4, metavar="GIB", help="disk space for recorded episodes (4)")


def _catalogue(options: argparse.Namespace) -> list[Served]:
    fixed = arguments.parse(options.kwargs)
    variant = arguments.of_variant(options.variant) if options.variant else None
    catalogue: dict[str, Served] = {}
    for target in options.environments:
        try:
            served = describe(
                Recipe(target, fixed, options.preset, not options.no_frames),
                variant=variant,
                copies=options.copies,
                processes=options.processes,
                success_key=options.success,
            )
        except Exception as error:
            raise BridgeError(f"{target}: {explain(error, '')}") from None
        if served.name.lower() in catalogue:
            raise BridgeError(f"two environments have the name {served.name}")
        catalogue[served.name.lower()] = served
        print(f"{served.name}: {served.summary}", file=sys.stderr)
    return list(catalogue.values())


def serve(options: argparse.Namespace, opened: Mapping[str, Path], on_ready: Callable[[str], object]) -> None:
    """The page opens the files in `opened`, under those names. `on_ready` gets the address."""
    if not 0 < options.record_limit < 1e6:
        raise BridgeError("--record-limit must be above 0 and below a million")
    site, catalogue = find_site(), _catalogue(options)
    with tempfile.TemporaryDirectory(prefix="episcope-bridge-") as folder:
        shelf = Shelf(Path(folder), int(options.record_limit * 2**30), CONTEXT.Value("q", 0))
        # One for each share of a run's copies, and one for the player.
        ready = math.ceil(options.copies / catalogue[0].copies_per_process) + 1 if catalogue else 0
        hosts = Hosts(catalogue, shelf, ready, 2 * options.copies + SPARE_PROCESSES)
        with contextlib.closing(hosts), listen(options.port, site, hosts, opened) as server:
            port = server.server_address[1]
            if "SSH_CONNECTION" in os.environ:
                print(f"From your own machine: ssh -N -L {port}:127.0.0.1:{port} THIS_HOST", file=sys.stderr)
            print("Open this address, and keep it to yourself. Ctrl+C stops the server.", file=sys.stderr)
            print(server.url, flush=True)
            on_ready(server.url)
            server.serve_forever()


def prepare_process() -> None:
    """For a command that makes environments."""
    # As `python -m` does, so that `my_module:make_env` is found in the current folder.
    sys.path.insert(0, str(Path.cwd()))
    # Frames are drawn off screen, also where there is no display.
    for name, value in ("SDL_VIDEODRIVER", "dummy"), ("SDL_AUDIODRIVER", "dummy"):
        os.environ.setdefault(name, value)
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    # SDL would otherwise take the signals that stop the bridge.
    os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")


def main() -> None:
    options = _parser().parse_args()
    prepare_process()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        serve(options, {}, lambda _: None)
    except BridgeError as error:
        sys.exit(f"episcope-bridge: {error}")
    except KeyboardInterrupt:
        pass
