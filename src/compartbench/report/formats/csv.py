"""The summary as CSV: one row for each cell or, where there are none, for each probe, and so on."""

import csv
import io
import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from compartbench.analysis.error_table import Comparisons
from compartbench.analysis.model import Analysis
from compartbench.report.error_table.records import table_rows
from compartbench.report.paper import records
from compartbench.report.paper.assembling import PaperReport
from compartbench.report.records import Plain, lists_of
from compartbench.tables import spreadsheet_text

_KINDS = ("cells", "probes", "crossings", "advisories", "port_effort")


def _flat(record: Plain) -> Iterator[tuple[str, object]]:
    for name, value in record.items():
        if name.endswith("ratio_ci"):
            yield from zip((f"{name}_low", f"{name}_high"), value or (None, None), strict=True)
        elif isinstance(value, dict) or name in ("excluded", "estimates", "advisories"):
            yield name, json.dumps(value, ensure_ascii=False)
        elif isinstance(value, list):
            yield name, "; ".join(map(str, value))
        else:
            yield name, value


def spreadsheet(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [spreadsheet_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    return text.getvalue()


def _of_records(listed: Sequence[Plain], lone_column: str) -> str:
    rows = [dict(_flat(record)) for record in listed]
    header = list(rows[0]) if rows else [lone_column]
    return spreadsheet([header, *(map(row.get, header) for row in rows)])


def render(analyses: Sequence[Analysis], output: Path | None) -> str:
    lists = [lists_of(analysis) for analysis in analyses]
    kind = next((k for k in _KINDS if any(each[k] for each in lists)), "cells")
    return _of_records([record for each in lists for record in each[kind]], "experiment")


def render_paper(report: PaperReport, output: Path | None) -> str:
    return _of_records(list(records.values(report)), "item")


def render_table(table: Comparisons) -> str:
    return spreadsheet(table_rows(table))
