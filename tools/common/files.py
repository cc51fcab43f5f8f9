"""Where generated files go, and how to write them without facts about the machine that made them."""

import base64
import json
import platform
import re
import shutil
import sys
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any
from unittest import mock

REPOSITORY = Path(__file__).resolve().parents[2]
FIXTURES = REPOSITORY / "tests" / "fixtures"
POLICIES = FIXTURES / "policies"


def empty_folder(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def write_json(path: Path, document: dict[str, Any]) -> None:
    """Writes one list entry a line: compact, yet a diff shows which entry changed."""

    def compact(value: Any) -> str:
        # NumPy arrays and scalars both have `tolist`.
        return json.dumps(value, separators=(",", ":"), allow_nan=False, default=lambda x: x.tolist())

    def field(value: Any) -> str:
        if isinstance(value, list):
            return "[\n" + ",\n".join(map(compact, value)) + "\n]"
        return compact(value)

    fields = ",\n".join(f'"{key}":{field(value)}' for key, value in document.items())
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("{\n" + fields + "\n}\n")


def anonymous_saving() -> AbstractContextManager[Any]:
    """Leaves the description of the operating system out of what SB3 saves."""
    system_info = f"- Python: {platform.python_version()}\n"
    return mock.patch("stable_baselines3.common.save_util.get_system_info", return_value=({}, system_info))


def save_model(model: Any, path: Path) -> None:
    with anonymous_saving():
        model.save(path)


def check_anonymous(folder: Path) -> None:
    """Fails if a file names a local path or the host, as stack traces and pickled code objects do."""
    private = [f"{REPOSITORY}/", f"{Path.home()}/", sys.prefix, "site-packages"]
    # A very short host name turns up by chance among the bytes of the weights.
    if len(platform.node()) > 4:
        private.append(platform.node())
    for path in filter(Path.is_file, folder.rglob("*")):
        # SB3 does not compress zip members, so their bytes can be searched in place.
        content = path.read_bytes()
        blobs = re.findall(rb'":serialized:": "([^"]*)"', content)
        content += b"".join(map(base64.b64decode, blobs))
        for text in private:
            if text.encode() in content:
                raise ValueError(f"{path} contains {text!r}")
