"""A ratio from turns that an interruption of a few of them does not move."""

from collections.abc import Sequence

import numpy as np

from compartbench.measure.turns import Slices
from compartbench.results.model import Record

# The share of the turns that is left out at each end.
TRIMMED = 0.2


def trimmed_ratio(slices: Sequence[float], base: Sequence[float]) -> float | None:
    """The trimmed geometric mean of the ratios of neighbouring turns."""
    if not slices or len(slices) != len(base) or min(*slices, *base) <= 0:
        return None
    logs, cut = np.sort(np.log(slices) - np.log(base)), int(TRIMMED * len(slices))
    return float(np.exp(logs[cut : len(logs) - cut].mean()))


def steady_values(slices: Slices, baseline: Record, baseline_slices: Slices) -> dict[str, float]:
    """On the baseline's scale, so that any two records of a round give a ratio."""
    ratios = {n: trimmed_ratio(slices.get(n, []), base) for n, base in baseline_slices.items()}
    return {n: baseline.values[n] * r for n, r in ratios.items() if r and n in baseline.values}
