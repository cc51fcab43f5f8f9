"""`episcope.view`. The server is `episcope view` in a process of its own, which ends with this one."""

import atexit
import contextlib
import os
import subprocess
import sys
import tempfile
import webbrowser
from html import escape
from pathlib import Path
from typing import Any

from ._commands import evaluate
from ._errors import EpiscopeError
from ._handover import is_live
from ._results import Outcome
from ._running import named


def open_browser(url: str) -> None:
    # With no display, Python would start a text browser in the terminal.
    if sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))):
        webbrowser.open(url)


def _is_interactive() -> bool:
    return hasattr(sys, "ps1") or "IPython" in sys.modules or bool(sys.flags.inspect)


class Viewer:
    """A running server. `url` holds its token, so keep it to yourself."""

    def __init__(self, words: list[str], folder: tempfile.TemporaryDirectory[str]) -> None:
        self._folder = folder
        log = Path(folder.name, "log")
        with log.open("w") as messages:
            self._process = subprocess.Popen(
                [sys.executable, "-m", "episcope", "view", "--no-browser", "--until-input-ends", *words],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=messages,
                text=True,
                # Interrupting a notebook's cell must not stop it.
                start_new_session=True,
            )
        atexit.register(self._at_exit)
        # An environment may print too.
        self.url = next(
            (line.strip() for line in self._process.stdout or () if line.startswith("http://")), ""
        )
        if not self.url:
            why = log.read_text(errors="replace").strip()
            self.close()
            raise EpiscopeError(why.removeprefix("error: "))

    def _at_exit(self) -> None:
        # The page of a script that someone is watching would be gone before it had loaded.
        if sys.stderr.isatty() and not _is_interactive():
            print("Episcope is still serving the page. Ctrl+C ends the script.", file=sys.stderr)
            self.wait()
        self.close()

    def wait(self) -> None:
        """Serves until Ctrl-C."""
        with contextlib.suppress(KeyboardInterrupt):
            self._process.wait()

    def close(self) -> None:
        atexit.unregister(self._at_exit)
        with self._process:
            self._process.terminate()
        self._folder.cleanup()

    def __enter__(self) -> "Viewer":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return self.url

    def _repr_html_(self) -> str:
        return f'<a href="{escape(self.url)}" target="_blank" rel="noopener">Open in Episcope</a>'


def view(
    *sources: Any,
    serve: str | list[str] | None = None,
    port: int | None = None,
    browser: bool = True,
    **options: Any,
) -> Viewer:
    """Opens the page on files, folders, results and live policies. It is served from this machine's loopback.

    Args:
        sources: Live policies are evaluated first, and so are files if there are `options`.
        serve: Python environments that the page may run, named as for `episcope-bridge`.
        port: The first free one from 8750 by default; 0 takes any.
        browser: Whether to open the address, which is printed too.
        options: As for `evaluate`.
    """
    given = [pair for source in sources for pair in named(source)]
    shown = [one for _, one in given if isinstance(one, Outcome) or not (options or is_live(one))]
    unplayed = [(name, one) for name, one in given if not any(one is other for other in shown)]
    if unplayed:
        has_names = all(name for name, _ in unplayed)
        shown.append(evaluate(dict(unplayed) if has_names else [one for _, one in unplayed], **options))
    folder = tempfile.TemporaryDirectory(prefix="episcope-")
    paths = [
        one.save(Path(folder.name, f"{index}.episcope")) if isinstance(one, Outcome) else one
        for index, one in enumerate(shown)
    ]
    flags = [f"--env={name}" for _, name in named(serve or [])] + [f"--port={port}"] * (port is not None)
    viewer = Viewer([*flags, "--", *map(os.fsdecode, paths)], folder)
    print(viewer.url, flush=True)
    if browser:
        open_browser(viewer.url)
    return viewer
