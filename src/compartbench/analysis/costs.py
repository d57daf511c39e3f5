"""One cost for each mechanism, from the headline figures, and whether two costs really differ."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from statistics import fmean

from compartbench.analysis.model import Analysis, Cell
from compartbench.analysis.statistics import Comparison

Figure = tuple[str, str, str]
# For each figure, the ratio to the baseline, turned so that above 1 is dearer.
Ratios = Mapping[Figure, Comparison]


def combined(ratios: Ratios, figures: Collection[Figure]) -> Comparison | None:
    """The geometric mean over `figures`, in which each experiment weighs the same."""
    experiments: dict[str, list[Comparison]] = {}
    for figure in figures:
        experiments.setdefault(figure[0], []).append(ratios[figure])
    if not experiments:
        return None
    groups, parts = experiments.values(), [ratios[figure] for figure in figures]
    ratio = math.exp(fmean(fmean(math.log(each.ratio) for each in group) for group in groups))
    mean = Comparison("", min(each.n for each in parts), ratio)
    if all(each.error is not None for each in parts):
        # One experiment's figures come from the same launches, so their errors do not cancel.
        errors = [fmean(each.error or 0 for each in group) for group in groups]
        mean.error = math.hypot(*errors) / len(errors)
        mean.degrees = min(each.degrees for each in parts)
    return mean


def relative(ours: Ratios, theirs: Ratios) -> Comparison | None:
    """Our cost as a multiple of theirs, on the figures that both have."""
    shared = [figure for figure in ours if figure in theirs]
    one, other = combined(ours, shared), combined(theirs, shared)
    if not one or not other:
        return None
    quotient = Comparison("", min(one.n, other.n), one.ratio / other.ratio)
    if one.error is not None and other.error is not None:
        quotient.error = math.hypot(one.error, other.error)
        quotient.degrees = min(one.degrees, other.degrees)
    return quotient


def is_dearer(ours: Ratios, theirs: Ratios, margin: float) -> bool:
    """Beyond both the noise and the margin within which costs count as the same."""
    each = relative(ours, theirs)
    return bool(each and each.interval and each.interval[0] > 1 and each.ratio > 1 + margin)


@dataclass(frozen=True)
class Cost:
    # The headline figures of time and throughput, or of memory where the run has no others.
    main: Ratios
    # Kept apart, because twice the memory of a tiny program would outweigh any time.
    memory: Ratios

    @property
    def overall(self) -> Comparison | None:
        return combined(self.main, self.main)

    @property
    def overall_memory(self) -> Comparison | None:
        return combined(self.memory, self.memory)


def _ratio(analysis: Analysis, cell: Cell) -> Comparison | None:
    if cell.mechanism == analysis.baseline:
        return Comparison("", cell.n, 1, error=0, degrees=max(1, cell.n - 1))
    if not (each := cell.versus_baseline):
        return None
    ratio = each.ratio if cell.info.better == "lower" else 1 / each.ratio
    return Comparison("", each.n, ratio, each.error, each.degrees)


def costs(analysis: Analysis) -> dict[str, Cost]:
    headline = [cell for cell in analysis.cells if analysis.is_headline(cell)]
    has_times = any(cell.unit != "B" for cell in headline)
    main: dict[str, dict[Figure, Comparison]] = {name: {} for name in analysis.mechanisms}
    memory: dict[str, dict[Figure, Comparison]] = {name: {} for name in analysis.mechanisms}
    for cell in headline:
        if ratio := _ratio(analysis, cell):
            kind = memory if cell.unit == "B" and has_times else main
            kind[cell.mechanism][cell.figure] = ratio
    return {name: Cost(main[name], memory[name]) for name in analysis.mechanisms}
