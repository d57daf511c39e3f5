"""An analysis as plain records, for JSON and CSV. Fields are only ever added."""

from typing import Any

from compartbench.analysis.model import Analysis, Cell
from compartbench.analysis.statistics import Comparison
from compartbench.report.decision_records import (
    capability_records,
    decision_record,
    surface_records,
)
from compartbench.report.sections.library_walls import wall_records
from compartbench.results.assessments import advisories_in, ports_in
from compartbench.results.crossings import has_trace, read_trace

Plain = dict[str, Any]


def _comparison(comparison: Comparison | None) -> Plain:
    names = ("ratio", "ratio_ci", "verdict", "pairs", "wilcoxon_p", "detectable")
    if not comparison:
        return dict.fromkeys(names)
    interval = list(comparison.interval) if comparison.interval else None
    values = (comparison.ratio, interval, comparison.verdict, comparison.n)
    return dict(zip(names, (*values, comparison.wilcoxon, comparison.detectable), strict=True))


def cell_record(analysis: Analysis, cell: Cell) -> Plain:
    return {
        "experiment": cell.experiment,
        "params": cell.params,
        "metric": cell.metric,
        "unit": cell.unit,
        "better": cell.info.better,
        "mechanism": cell.mechanism,
        "baseline": analysis.baseline,
        "n": cell.n,
        "mean": cell.mean,
        "sd": cell.sd,
        "median": cell.median,
        "q1": cell.quartiles[0],
        "q3": cell.quartiles[2],
        "outliers": cell.outliers,
        **_comparison(cell.versus_baseline),
        "parent": analysis.mechanisms[cell.mechanism].parent,
        **{f"parent_{name}": value for name, value in _comparison(cell.versus_parent).items()},
        "schedule": cell.schedule,
        "apart_because": cell.apart_because or None,
        "headline": analysis.is_headline(cell),
        "same_work": cell.same_work,
        "not_compared": cell.not_compared or None,
        "differences": [each.model_dump() for each in cell.differences],
        "paired": analysis.manifest.paired,
        "labels": analysis.labels(cell.mechanism),
    }


def lists_of(analysis: Analysis) -> dict[str, list[Plain]]:
    manifest, described = analysis.manifest, analysis.manifest.probes
    denied = [
        {
            "what": f"{manifest.label(each.experiment, each.params)} {each.metric} "
            f"under {each.mechanism}",
            "reason": f"denied: {each.reason}",
        }
        for each in analysis.denials
    ]
    calls = read_trace(analysis.run.folder).calls if has_trace(analysis.run.folder) else []
    lists = {
        "cells": [cell_record(analysis, cell) for cell in analysis.cells],
        "probes": [
            each.model_dump()
            | {"cwe": described[each.probe].cwe if each.probe in described else []}
            | {"rate": each.rate, "labels": analysis.labels(each.mechanism)}
            for each in analysis.probes
        ],
        "capabilities": capability_records(analysis),
        "surface": surface_records(analysis),
        "walls": wall_records(analysis),
        "decisions": [decision_record(analysis)],
        "crossings": [call.model_dump() for call in calls],
        "advisories": [each.model_dump() for each in advisories_in(analysis.run.folder)],
        "port_effort": [each.model_dump() for each in ports_in(analysis.run.folder)],
        "skipped": [each.model_dump() for each in manifest.skipped] + denied,
        "warnings": [each.model_dump() for each in analysis.warnings],
        "denied": [dict(vars(each)) for each in analysis.denials],
        "failures": [
            record.model_dump(
                include={"experiment", "params", "mechanism", "status", "detail", "output"}
            )
            | {"count": count}
            for record, count in analysis.failures
        ],
        "series": [
            record.model_dump(include={"experiment", "params", "mechanism", "series", "detail"})
            for record in analysis.series
        ],
        "mechanisms": [each.model_dump() for each in manifest.mechanisms],
        "runs": [
            manifest.model_dump(
                include={"created", "provenance", "repeat", "quick", "access", "facts", "stopped"}
            )
            | {"rounds": analysis.rounds, "outliers_removed": analysis.outliers_dropped}
        ],
    }
    run = str(analysis.run.folder)
    return {name: [entry | {"run": run} for entry in entries] for name, entries in lists.items()}
