"""One cell against another, from whichever samples tell best. docs/statistics.md says why."""

import math
from dataclasses import replace

import numpy as np

from compartbench.analysis.crowding import allowing_for_crowding
from compartbench.analysis.model import Analysis, Cell
from compartbench.analysis.statistics import (
    Comparison,
    Samples,
    paired,
    undisturbed,
    unpaired,
    wilcoxon_p,
)
from compartbench.results.model import MOST_STRETCH

# Each of these tests is run on every cell, and a false alarm costs it the turns' precision.
STRICT_ALPHA = 0.01
# Stricter still, since a false alarm puts a ratio that is off by chance in place of a good one.
OVERRULING_ALPHA = 0.001


def pairs(cell: Cell, base: Cell) -> tuple[Samples, Samples]:
    """The values of the rounds that both ran apart, in the order of the rounds."""
    _, ours, theirs = np.intersect1d(cell.rounds, base.rounds, return_indices=True)
    return cell.values[ours], base.values[theirs]


def _product(one: Comparison, other: Comparison) -> Comparison:
    """Of two independent ratios, with Welch and Satterthwaite's degrees of freedom."""
    product = replace(one, ratio=one.ratio * other.ratio, error=None, wilcoxon=None)
    if one.error is not None and other.error is not None:
        product.error = math.hypot(one.error, other.error)
        spread = one.error**4 / one.degrees + other.error**4 / other.degrees
        product.degrees = product.error**4 / spread if spread else one.degrees
    return product


def _differ(one: Comparison, other: Comparison) -> bool:
    if not one.interval or not other.interval:
        return False
    are_apart = one.interval[0] > other.interval[1] or one.interval[1] < other.interval[0]
    return are_apart and _product(one, replace(other, ratio=1 / other.ratio)).p < OVERRULING_ALPHA


def _hide_bursts(totals: Samples, steady: Samples) -> bool:
    """Whether the ratios of the totals differ from those of the trimmed slices."""
    left_out = paired(totals, steady)
    if not left_out or np.array_equal(totals, steady):
        return False
    return min(left_out.p, wilcoxon_p(np.log(totals / steady)) or 1) < STRICT_ALPHA


def _from_turns(cell: Cell, base: Cell) -> Comparison | None:
    if not cell.in_turns or not base.in_turns:
        return None
    one, other = cell.in_turns, base.in_turns
    _, ours, theirs = np.intersect1d(one.rounds, other.rounds, return_indices=True)
    totals, steady = (
        (one.totals[ours], other.totals[theirs]),
        (one.steady[ours], other.steady[theirs]),
    )
    if not len(ours) or min(side.min() for side in (*totals, *steady)) <= 0:
        return None
    has_bursts = _hide_bursts(totals[0] / totals[1], steady[0] / steady[1])
    found = paired(*(totals if has_bursts else steady), base.mechanism, rank_test=True)
    return found and replace(found, schedule="turns", has_bursts=has_bursts)


def _stretch(wall: Cell, cpu: Cell, other: Cell) -> Cell:
    """Elapsed time over CPU time: what waiting adds, and what further cores save.

    A wait for a processor is the neighbours' doing, and is left out if `other`'s is known too.
    """
    rounds, ours, theirs = np.intersect1d(wall.rounds, cpu.rounds, return_indices=True)
    shares = [wall.own_shares.get(n, 1) if n in other.own_shares else 1 for n in rounds]
    stretch = wall.values[ours] * shares / np.maximum(cpu.values[theirs], 1)
    return replace(wall, values=stretch, rounds=rounds)


def _elapsed_from_turns(analysis: Analysis, cell: Cell, base: Cell) -> Comparison | None:
    """Turns give the ratio of CPU times, and rounds run apart the waiting that comes on top."""
    experiment = analysis.manifest.experiments[cell.experiment]
    if cell.info.source != "wall" or not (metric := experiment.metric_from("cpu")):
        return None
    cpu, base_cpu = (analysis.beside(each, metric=metric) for each in (cell, base))
    if not cpu or not base_cpu:
        return None
    computing = compare(analysis, cpu, base.mechanism)
    if not computing or computing.schedule != "turns":
        return None
    sides = pairs(_stretch(cell, cpu, base), _stretch(base, base_cpu, cell))
    stretch = undisturbed(*sides) or paired(*sides)
    if stretch and stretch.size > MOST_STRETCH and stretch.p < STRICT_ALPHA:
        cell.apart_because = "the mechanism waits or uses further cores"
        return None
    return stretch and _product(computing, stretch)


def compare(analysis: Analysis, cell: Cell, against: str) -> Comparison | None:
    base = analysis.beside(cell, mechanism=against)
    # A ratio of two different jobs would be read as overhead.
    if base and False in (cell.same_work, base.same_work):
        return None
    if base is None or base is cell:
        return None
    if not analysis.manifest.paired:
        return unpaired(cell.values, base.values, against)
    apart = paired(*pairs(cell, base), against, rank_test=True)
    apart = apart and allowing_for_crowding(analysis, cell, apart)
    in_turns = _from_turns(cell, base) or _elapsed_from_turns(analysis, cell, base)
    if apart and in_turns and _differ(apart, in_turns):
        cell.apart_because = "turns gave another ratio"
        return replace(apart, overruled=in_turns)
    return in_turns or apart
