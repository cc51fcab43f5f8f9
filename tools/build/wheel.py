"""Puts the built site into the wheel. An install from a git URL has none yet, and builds it."""

import subprocess
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class SiteHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        site = Path(self.root, "dist")
        if not (site / "index.html").is_file():
            subprocess.run(["make", "site"], cwd=self.root, check=True)
        if version != "editable":
            build_data["force_include"][str(site)] = "episcope_bridge/site"
