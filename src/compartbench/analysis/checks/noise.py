"""The control differs from the baseline only by noise, and the baseline should hold still."""

import math
from collections.abc import Iterator

import numpy as np

from compartbench.analysis.checks import some_of
from compartbench.analysis.model import Analysis, Cell
from compartbench.analysis.statistics import FEWEST_FOR_VERDICT, Comparison, holm, unpaired
from compartbench.results.model import Caution

WIDE = 0.10
DRIFT = 0.05


def _noisy_control(analysis: Analysis) -> Iterator[Caution]:
    differing, wide = [], []
    for cell in analysis.cells:
        comparison = cell.versus_parent if analysis.chosen_baseline else cell.versus_baseline
        if analysis.mechanisms[cell.mechanism].is_control and comparison and comparison.verdict:
            low, high = comparison.interval or (1, 1)
            if comparison.verdict in ("worse", "better"):
                differing.append(f"{analysis.name(cell)}, {comparison.ratio - 1:+.1%}")
            elif analysis.is_headline(cell) and math.sqrt(high / low) > 1 + WIDE:
                wide.append(f"{analysis.name(cell)}, ±{math.sqrt(high / low) - 1:.0%}")
    if differing:
        message = "The control differs from the baseline, which is the same program"
        yield Caution(
            code="noisy-control",
            message=f"{message}: {some_of(differing)}. Distrust effects of that size.",
        )
    if wide:
        message = f"The control is noisy: {some_of(wide)}."
        yield Caution(
            code="noisy-control", message=f"{message} More rounds or a quieter machine help."
        )


def _change(cell: Cell) -> Comparison | None:
    early, late = np.array_split(cell.values[np.argsort(cell.rounds)], 2)
    return unpaired(late, early)


def _drift(analysis: Analysis) -> Iterator[Caution]:
    changes = [
        (cell, change)
        for cell in analysis.cells
        if cell.mechanism == analysis.baseline and cell.n >= FEWEST_FOR_VERDICT
        if not cell.info.rate_of and (change := _change(cell))
    ]
    significance = holm([change.p for _, change in changes])
    drifting = [
        f"{analysis.name(cell)}, {change.ratio - 1:+.0%}"
        for (cell, change), significant in zip(changes, significance, strict=True)
        if significant and abs(change.ratio - 1) > DRIFT
    ]
    if drifting:
        message = f"The baseline drifted between the halves of the run: {some_of(drifting)}."
        if analysis.manifest.paired:
            message += " Paired ratios allow for that; absolute figures do not."
        yield Caution(code="drift", message=message)


def check(analysis: Analysis) -> Iterator[Caution]:
    yield from _noisy_control(analysis)
    yield from _drift(analysis)
