"""Turns a stored run into comparisons, verdicts and warnings."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from compartbench.analysis import checks
from compartbench.analysis.gather import gather
from compartbench.analysis.model import Analysis, Cell
from compartbench.analysis.statistics import (
    Comparison,
    Samples,
    give_verdicts,
    outliers,
    paired,
    unpaired,
)
from compartbench.errors import InputError, unknown
from compartbench.plugins import modules_in
from compartbench.results.run import Run
from compartbench.study.requirements import required_capabilities

OUTLIER_RULES = ("iqr", "zscore")


def pairs(cell: Cell, base: Cell) -> tuple[Samples, Samples]:
    """The values of the rounds that both have, in the order of the rounds."""
    _, ours, theirs = np.intersect1d(cell.rounds, base.rounds, return_indices=True)
    return cell.values[ours], base.values[theirs]


def _compare(analysis: Analysis, cell: Cell, base: Cell | None) -> Comparison | None:
    if base is None or base is cell:
        return None
    if analysis.manifest.paired:
        return paired(*pairs(cell, base), base.mechanism, rank_test=True)
    return unpaired(cell.values, base.values, base.mechanism)


def _source(analysis: Analysis, cell: Cell) -> Cell | None:
    """The time that a rate is derived from."""
    group = analysis.figures.get((*cell.figure[:2], cell.info.rate_of or ""), [])
    return next((each for each in group if each.mechanism == cell.mechanism), None)


def _flag_outliers(analysis: Analysis) -> None:
    for cell in analysis.cells:
        # Metrics are in the order of their file, so a rate may come before its time.
        if not _source(analysis, cell):
            flags = outliers(cell.values, analysis.outlier_rule)
            cell.outliers = int(flags.sum())
            if analysis.outliers_dropped:
                cell.values, cell.rounds = cell.values[~flags], cell.rounds[~flags]
    for cell in analysis.cells:
        if source := _source(analysis, cell):
            kept = np.isin(cell.rounds, source.rounds)
            cell.values, cell.rounds, cell.outliers = (
                cell.values[kept],
                cell.rounds[kept],
                source.outliers,
            )


def _inverse(comparison: Comparison | None) -> Comparison | None:
    return replace(comparison, ratio=1 / comparison.ratio) if comparison else None


def _compare_all(analysis: Analysis) -> None:
    family: list[tuple[Comparison, str]] = []
    for group in analysis.figures.values():
        by_name = {cell.mechanism: cell for cell in group}
        for cell in (each for each in group if not _source(analysis, each)):
            parent = analysis.mechanisms[cell.mechanism].parent
            cell.versus_baseline = _compare(analysis, cell, by_name.get(analysis.baseline))
            own = [cell.versus_baseline]
            if parent != analysis.baseline:
                own.append(_compare(analysis, cell, by_name.get(parent or "")))
            cell.versus_parent = own[-1]
            family += [(comparison, cell.info.better) for comparison in own if comparison]
    give_verdicts(family, analysis.manifest.margin)
    # A rate is its time upside down, and no second test.
    for cell in analysis.cells:
        if source := _source(analysis, cell):
            cell.versus_baseline = _inverse(source.versus_baseline)
            cell.versus_parent = _inverse(source.versus_parent)


def analyse(
    run: Run, outlier_rule: str = "iqr", drop_outliers: bool = False, require: Sequence[str] = ()
) -> Analysis:
    """`require` takes the place of what the run itself required."""
    if outlier_rule not in OUTLIER_RULES:
        raise InputError(unknown("outlier rule", outlier_rule, OUTLIER_RULES))
    analysis = Analysis(run, outlier_rule, drop_outliers, probes=run.probes())
    own = [probe.capability for probe in run.manifest.probes.values()]
    analysis.required = required_capabilities(require or run.manifest.study.get("require", []), own)
    analysis.warnings += run.manifest.warnings
    gather(analysis)
    _flag_outliers(analysis)
    _compare_all(analysis)
    for module in modules_in(checks.__name__):
        analysis.warnings += module.check(analysis)
    return analysis
