"""Turns a stored run into comparisons, verdicts and warnings."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from compartbench.analysis import checks
from compartbench.analysis.comparing import compare
from compartbench.analysis.gather import gather
from compartbench.analysis.model import Analysis, Cell, InTurns
from compartbench.analysis.statistics import (
    Comparison,
    give_side_verdict,
    give_verdicts,
    outliers,
)
from compartbench.errors import InputError, unknown
from compartbench.plugins import modules_in
from compartbench.results.run import Run
from compartbench.study.requirements import required_capabilities

OUTLIER_RULES = ("iqr", "zscore")


def _source(analysis: Analysis, cell: Cell) -> Cell | None:
    """The time that a rate is derived from."""
    return analysis.beside(cell, metric=cell.info.rate_of) if cell.info.rate_of else None


def _without_outliers(samples: InTurns, rule: str) -> InTurns:
    kept = ~outliers(samples.totals, rule)
    return InTurns(samples.totals[kept], samples.steady[kept], samples.rounds[kept])


def _flag_outliers(analysis: Analysis) -> None:
    for cell in analysis.cells:
        # Metrics are in the order of their file, so a rate may come before its time.
        if not _source(analysis, cell):
            flags = outliers(cell.values, analysis.outlier_rule)
            cell.outliers = int(flags.sum())
            if analysis.outliers_dropped:
                cell.values, cell.rounds = cell.values[~flags], cell.rounds[~flags]
            if analysis.outliers_dropped and cell.in_turns:
                cell.in_turns = _without_outliers(cell.in_turns, analysis.outlier_rule)
    for cell in analysis.cells:
        if source := _source(analysis, cell):
            kept = np.isin(cell.rounds, source.rounds)
            cell.values, cell.rounds, cell.outliers = (
                cell.values[kept],
                cell.rounds[kept],
                source.outliers,
            )


def _inverse(comparison: Comparison | None) -> Comparison | None:
    if not comparison:
        return None
    return replace(comparison, ratio=1 / comparison.ratio, overruled=_inverse(comparison.overruled))


def _compare_all(analysis: Analysis) -> None:
    for cell in analysis.cells:
        if _source(analysis, cell):
            continue
        info = analysis.mechanisms[cell.mechanism]
        # The control goes on showing the noise, as its step from what it mirrors.
        parent = (
            analysis.own_baseline if info.is_control and analysis.chosen_baseline else info.parent
        )
        cell.versus_parent = cell.versus_baseline = compare(analysis, cell, analysis.baseline)
        if parent != analysis.baseline:
            cell.versus_parent = compare(analysis, cell, parent) if parent else None


def _judge_all(analysis: Analysis) -> None:
    """A family of tests is one experiment's headline figures, so others cannot hide an effect."""
    manifest = analysis.manifest
    families: dict[tuple[str, bool], list[tuple[Comparison, str]]] = {}
    for cell in analysis.cells:
        own = {each.against: each for each in (cell.versus_baseline, cell.versus_parent) if each}
        for against, comparison in own.items():
            if cell.metric in manifest.experiments[cell.experiment].tested:
                family = families.setdefault((cell.experiment, against == analysis.baseline), [])
                family.append((comparison, cell.info.better))
            else:
                give_side_verdict(comparison, cell.info.better, manifest.margin)
    for family in families.values():
        give_verdicts(family, manifest.margin)


def _derive_rates(analysis: Analysis) -> None:
    """A rate is an amount divided by its time, so only the time is tested."""
    for cell in analysis.cells:
        if source := _source(analysis, cell):
            cell.versus_baseline = _inverse(source.versus_baseline)
            cell.versus_parent = _inverse(source.versus_parent)


def _name_schedules(analysis: Analysis) -> None:
    """The baseline has no ratio of its own, and took turns if any other did."""
    for group in analysis.figures.values():
        for cell in group:
            if comparison := cell.versus_baseline or cell.versus_parent:
                cell.schedule = comparison.schedule
        if group[0].mechanism == analysis.baseline and any(c.schedule == "turns" for c in group):
            group[0].schedule = "turns"


def _choose_baseline(analysis: Analysis, name: str) -> None:
    manifest, folder = analysis.manifest, analysis.run.folder
    if not manifest.experiments or name == analysis.own_baseline:
        return
    timed = [each.mechanism for each in manifest.cells] or [m.name for m in manifest.mechanisms]
    if name not in timed:
        raise InputError(f"--baseline, in {folder}: {unknown('mechanism', name, set(timed))}")
    if any(cell.mechanism == name and cell.same_work is False for cell in manifest.cells):
        raise InputError(f"--baseline: in {folder}, {name} did other work than the rest")
    analysis.chosen_baseline = name


def analyse(
    run: Run,
    outlier_rule: str = "iqr",
    drop_outliers: bool = False,
    require: Sequence[str] = (),
    baseline: str | None = None,
) -> Analysis:
    """`require` and `baseline` take the place of the run's own."""
    if outlier_rule not in OUTLIER_RULES:
        raise InputError(unknown("outlier rule", outlier_rule, OUTLIER_RULES))
    analysis = Analysis(run, outlier_rule, drop_outliers, probes=run.probes())
    if baseline:
        _choose_baseline(analysis, baseline)
    own = [probe.capability for probe in run.manifest.probes.values()]
    analysis.required = required_capabilities(require or run.manifest.study.get("require", []), own)
    analysis.warnings += run.manifest.warnings
    gather(analysis)
    _flag_outliers(analysis)
    _compare_all(analysis)
    _judge_all(analysis)
    _derive_rates(analysis)
    _name_schedules(analysis)
    for module in modules_in(checks.__name__):
        analysis.warnings += module.check(analysis)
    return analysis
