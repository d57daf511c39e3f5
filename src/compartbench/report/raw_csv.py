"""Every sample as CSV, one value a row. results/importers/raw.py reads it back."""

import csv
import io
from collections.abc import Iterator, Sequence
from functools import cache

from compartbench.analysis.model import Analysis
from compartbench.results.importers.raw import Row, params_text
from compartbench.results.model import MechanismInfo, MetricInfo, Record
from compartbench.results.run import Run, short_names
from compartbench.tables import spreadsheet_text


def _values(record: Record, metrics: dict[str, MetricInfo]) -> Iterator[tuple[str, ...]]:
    """The last five columns. A failed trial has one row, with none of them."""
    if record.status != "ok":
        yield ("",) * 5
        return
    for name, info in metrics.items():
        if name in record.values:
            metric, unit = spreadsheet_text(name), spreadsheet_text(info.unit)
            yield "", metric, repr(record.values[name]), unit, info.better
    for number, point in enumerate(record.series, 1):
        for name, value in point.items():
            yield str(number), spreadsheet_text(name), repr(value), "", ""


def _role(analysis: Analysis, mechanism: MechanismInfo) -> str:
    if mechanism.name == analysis.baseline:
        return "baseline"
    return "control" if mechanism.is_control else ""


def _rows(run: Run, name: str) -> Iterator[tuple[str, ...]]:
    analysis, text = Analysis(run), cache(spreadsheet_text)
    order = {mechanism: place for place, mechanism in enumerate(analysis.mechanisms)}
    described = {
        info.name: (
            text(info.name),
            _role(analysis, info),
            text(info.parent or ""),
            text(" | ".join(analysis.labels(info.name))),
        )
        for info in run.manifest.mechanisms
    }
    for each in run.rounds():
        # In the study's order, which the importer then keeps.
        for record in sorted(each.records, key=lambda record: order.get(record.mechanism, 0)):
            run.check_described(record)
            where = (text(name), str(each.round), text(each.node), text(record.experiment))
            first = (
                *where,
                params_text(record.params),
                *described[record.mechanism],
                record.status,
            )
            metrics = run.manifest.experiments[record.experiment].metrics
            yield from ((*first, *last) for last in _values(record, metrics))


def write(runs: Sequence[Run]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(Row._fields)
    for run, name in zip(runs, short_names(runs), strict=True):
        writer.writerows(_rows(run, name))
    return text.getvalue()
