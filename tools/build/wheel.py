"""Puts the built site and the extension module into the wheel, and builds them if need be.

EPISCOPE_SITE and EPISCOPE_EXTENSION name ones that are built already.
"""

import os
import platform
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# The oldest Python whose stable ABI crates/python keeps to.
PYTHON_TAG = "cp310-abi3"
MODULE = "_native.pyd" if sys.platform == "win32" else "_native.abi3.so"
LIBRARY = {"win32": "episcope_python.dll", "darwin": "libepiscope_python.dylib"}.get(
    sys.platform, "libepiscope_python.so"
)


def _platform_tag() -> str:
    # Python may be a universal build there, but cargo builds for one processor.
    if sys.platform == "darwin":
        return f"macosx_11_0_{platform.machine()}"
    return sysconfig.get_platform().replace("-", "_").replace(".", "_")


class BuildHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        site, extension = self._site(), self._extension()
        if version == "editable":
            shutil.copyfile(extension, Path(self.root, "python/episcope", MODULE))
            return
        build_data["force_include"] |= {
            str(site): "episcope_bridge/site",
            str(extension): f"episcope/{MODULE}",
        }
        build_data |= {"pure_python": False, "tag": f"{PYTHON_TAG}-{_platform_tag()}"}

    def _site(self) -> Path:
        site = Path(self.root, os.environ.get("EPISCOPE_SITE", "dist"))
        if not (site / "index.html").is_file():
            subprocess.run(["make", "site"], cwd=self.root, check=True)
        return site

    def _extension(self) -> Path:
        if built := os.environ.get("EPISCOPE_EXTENSION"):
            return Path(self.root, built)
        subprocess.run(["make", "extension"], cwd=self.root, check=True)
        return Path(self.root, os.environ.get("CARGO_TARGET_DIR", "target"), "release", LIBRARY)
