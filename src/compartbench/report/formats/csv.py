"""The summary as CSV: one row for each cell or, where there are none, for each probe, and so on."""

import csv
import io
import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from compartbench.analysis.model import Analysis
from compartbench.report.records import Plain, lists_of
from compartbench.tables import spreadsheet_text

_KINDS = ("cells", "probes", "crossings", "advisories", "port_effort")


def _flat(record: Plain) -> Iterator[tuple[str, object]]:
    for name, value in record.items():
        if name.endswith("ratio_ci"):
            yield from zip((f"{name}_low", f"{name}_high"), value or (None, None), strict=True)
        elif isinstance(value, dict) or name in ("excluded", "estimates"):
            yield name, json.dumps(value, ensure_ascii=False)
        elif isinstance(value, list):
            yield name, spreadsheet_text("; ".join(map(str, value)))
        else:
            yield name, spreadsheet_text(value) if isinstance(value, str) else value


def render(analyses: Sequence[Analysis], output: Path | None) -> str:
    lists = [lists_of(analysis) for analysis in analyses]
    kind = next((k for k in _KINDS if any(each[k] for each in lists)), "cells")
    rows = [dict(_flat(record)) for each in lists for record in each[kind]]
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]) if rows else ["experiment"], lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()
