"""rliable's aggregate scores and their intervals."""

from typing import Any
from unittest import mock

import numpy as np

# rliable needs arch 7, which decorates a plot with a private helper that pandas 3 has changed.
with mock.patch("pandas.util._decorators.deprecate_kwarg", lambda *_, **__: lambda function: function):
    from rliable import library, metrics

NAMES = ["iqm", "median", "mean", "optimality_gap"]
probability_of_improvement = metrics.probability_of_improvement


def all_four(scores: Any) -> Any:
    return np.array([getattr(metrics, f"aggregate_{name}")(scores) for name in NAMES])


def intervals(scores: dict[str, Any], resamples: int) -> Any:
    """For each method's runs-by-tasks matrix: the four values, and their lower and upper ends."""
    return library.get_interval_estimates(scores, all_four, reps=resamples)
