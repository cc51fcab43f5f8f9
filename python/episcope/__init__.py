"""Evaluates reinforcement-learning policies, and finds where they fail."""

import sys
from typing import TYPE_CHECKING, Any

from . import _native
from ._commands import evaluate, inspect, report, run, stress
from ._errors import EpiscopeError, EpiscopeWarning, QuestionError
from ._results import Evaluation, Inspection, Report, Result, Search, Searches
from ._viewer import Viewer, view

if TYPE_CHECKING:
    from .sb3 import EvalCallback as EvalCallback

__version__ = _native.VERSION
__all__ = [
    "EpiscopeError",
    "EpiscopeWarning",
    "Evaluation",
    "Inspection",
    "QuestionError",
    "Report",
    "Result",
    "Search",
    "Searches",
    "Viewer",
    "evaluate",
    "inspect",
    "report",
    "run",
    "stress",
    "view",
]

_native.search_packages_in([folder or "." for folder in map(str, sys.path)])


def __getattr__(name: str) -> Any:
    # It imports Stable-Baselines3, and with that torch.
    if name == "EvalCallback":
        from .sb3 import EvalCallback

        return EvalCallback
    raise AttributeError(f"module 'episcope' has no attribute {name!r}")
