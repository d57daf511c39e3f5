"""Reads what the harness prints."""

import math
from collections.abc import Iterable

from compartbench.confine.evidence import objection
from compartbench.measure.kinds import failure
from compartbench.measure.model import AnyCell
from compartbench.results.model import Caution, Record
from compartbench.targets.trial import TrialResult

# In nanoseconds: 20 of the supervisor's looks at memory, for a kernel that keeps no peak.
SHORTEST_FOR_PEAK = 100_000_000
_TOO_SHORT = Caution(
    code="peak-unavailable",
    message="this kernel only samples memory, so a run of under 100 ms has no peak_rss.",
)


def unproven(cell: AnyCell, result: TrialResult) -> Record | None:
    """A failure if a confined role's own evidence does not show the mechanism."""
    roles = cell.experiment.roles_for(cell.params).values()
    for role, step in zip(roles, result.steps, strict=False):
        if role.inside and (doubt := objection(cell.wall, step)):
            return failure(cell, result, f"the mechanism is not in force: {doubt}", "unproven")
    return None


def _figures(
    cell: AnyCell, lines: Iterable[str], clock_cost: float
) -> tuple[dict[str, float], dict[str, float]]:
    """Each metric for one operation, and the mean length of its timed spans."""
    reported, spans = {}, {}
    for line in lines:
        name, total, operations, timed = line.split()
        # Each span holds one reading of the clock, whose cost differs between mechanisms.
        reported[name] = max(float(total) - int(timed) * clock_cost, 0) / float(operations)
        if int(timed):
            spans[name] = float(total) / int(timed)
    for name, metric in cell.experiment.metrics.items():
        if metric.sum_of and set(metric.sum_of) <= reported.keys():
            reported[name] = sum(reported[part] for part in metric.sum_of)
    return reported, spans


def _trials(cell: AnyCell, result: TrialResult, clock_cost: float) -> list[dict[str, float]]:
    lines: dict[int, list[str]] = {}
    for line in result.said("trial") if cell.experiment.trials_for(cell.params) else ():
        number, figure = line.split(maxsplit=1)
        # What a program counts only once, such as its first call, is in one trial alone.
        if int(figure.split()[2]):
            lines.setdefault(int(number), []).append(figure)
    return [{"trial": n, **_figures(cell, own, clock_cost)[0]} for n, own in lines.items()]


def sample(cell: AnyCell, result: TrialResult, given: dict[str, float] | None = None) -> Record:
    """The metrics that the programs reported, and those that the supervisor measured."""
    last = result.steps[-1]
    try:
        clock = [float(word) for line in result.said("clock")[-1:] for word in line.split()]
        clock_cost = clock[0] if clock else 0
        reported, spans = _figures(cell, result.said("metric"), clock_cost)
        trials = _trials(cell, result, clock_cost)
    except (ValueError, IndexError, ZeroDivisionError):
        return failure(cell, result, "a metric has no operations, or its line is garbled")
    sources = {"wall": last.wall, "cpu": result.cpu, "peak_rss": result.peak_rss, **(given or {})}
    denied = {name: why for name, _, why in (x.partition(" ") for x in result.said("denied"))}
    values, warnings = {}, []
    keeps_peak = cell.wall.installed.target.host.keeps_peak_memory
    for name, metric in cell.experiment.metrics.items():
        if metric.rate_of or metric.source in cell.wall.unavailable or name in denied:
            continue
        if metric.from_outside and "cpu" in cell.wall.unavailable:
            continue
        if metric.source == "peak_rss" and not keeps_peak and last.wall < SHORTEST_FOR_PEAK:
            warnings.append(_TOO_SHORT)
            continue
        value = reported.get(name) if metric.source == "program" else sources.get(metric.source)
        if value is not None and math.isfinite(value):
            values[name] = value
        elif not metric.optional:
            return failure(cell, result, f"the program did not report the metric '{name}'")
    return cell.record(
        values=values,
        proof="in-process" if cell.verified and cell.wall.mechanism.proof.see else "none",
        iterations=cell.iterations,
        clock_cost=clock[0] if clock else None,
        clock_step=clock[-1] if clock else None,
        spans={name: span for name, span in spans.items() if name in values},
        series=trials,
        denied=denied,
        warnings=warnings,
        detail="; ".join(dict.fromkeys(result.said("note"))),
    )
