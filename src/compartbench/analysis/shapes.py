"""What a ratio hides: a heavy tail, or two groups of times, that the baseline does not have."""

from dataclasses import dataclass

import numpy as np

from compartbench.analysis.model import Analysis, Cell
from compartbench.analysis.statistics import FEWEST_FOR_VERDICT, Samples

# A sample is in the tail from this many times the median.
TAIL = 2.5
# The tail matters if it makes the ratio of means this many times the ratio of medians.
MEANS_APART = 1.25
# Two groups are this many times apart, and this many of their own deviations.
GROUPS_APART, GROUP_DEVIATIONS = 1.25, 8
LEAST_GROUP_SHARE = 0.25


@dataclass(frozen=True)
class HeavyTail:
    count: int
    typical: float
    ratio_of_means: float


@dataclass(frozen=True)
class TwoGroups:
    count: int
    low: float
    high: float


def _tail(values: Samples) -> Samples:
    return values[values > TAIL * np.median(values)]


def _heavy_tail(cell: Cell, base: Cell) -> HeavyTail | None:
    tail, means = _tail(cell.values), cell.mean / base.mean
    # One stall may be the machine's, and so may as many as the baseline has.
    if len(tail) < 2 or len(tail) / cell.n <= 3 * len(_tail(base.values)) / base.n:
        return None
    if means < MEANS_APART * cell.median / base.median:
        return None
    return HeavyTail(len(tail), float(np.median(tail)), means)


def _two_groups(values: Samples) -> TwoGroups | None:
    logs = np.sort(np.log(values))
    least = int(np.ceil(LEAST_GROUP_SHARE * len(logs)))
    split = least + int(np.argmax(np.diff(logs)[least - 1 : len(logs) - least]))
    low, high = logs[:split], logs[split:]
    distance, deviation = high.mean() - low.mean(), np.sqrt((low.var() + high.var()) / 2)
    if distance < max(np.log(GROUPS_APART), GROUP_DEVIATIONS * deviation):
        return None
    return TwoGroups(len(high), float(np.exp(np.median(low))), float(np.exp(np.median(high))))


def hidden_shape(analysis: Analysis, cell: Cell) -> HeavyTail | TwoGroups | None:
    base = analysis.beside(cell, mechanism=analysis.baseline)
    if not base or base is cell or cell.unit != "ns" or min(cell.n, base.n) < FEWEST_FOR_VERDICT:
        return None
    if min(cell.values.min(), base.values.min()) <= 0:
        return None
    # A machine with two speeds splits or spreads the baseline too.
    base_spread = np.subtract(*np.log(np.percentile(base.values, [90, 10])))
    groups = _two_groups(cell.values)
    if groups and np.log(groups.high / groups.low) > 2 * base_spread:
        return groups
    return _heavy_tail(cell, base)
