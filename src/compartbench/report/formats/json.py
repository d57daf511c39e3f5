"""JSON, as docs/formats.md describes it."""

import json
from collections.abc import Sequence
from pathlib import Path

from compartbench.analysis.error_table import Comparisons, compare_by_error
from compartbench.analysis.model import Analysis
from compartbench.report.error_table.records import table_records
from compartbench.report.paper import records
from compartbench.report.paper.assembling import PaperReport
from compartbench.report.records import Plain, lists_of

FORMAT = 1


def _usual(analyses: Sequence[Analysis]) -> Plain:
    lists: dict[str, list[Plain]] = {}
    for analysis in analyses:
        for name, entries in lists_of(analysis).items():
            lists.setdefault(name, []).extend(entries)
    lists["error_table"] = table_records(compare_by_error(analyses))
    probed = next((index for index, each in enumerate(analyses) if each.containment), 0)
    return {"format": FORMAT, "decision": lists["decisions"][probed], **lists}


def _json(report: Plain) -> str:
    return json.dumps(report, indent=1, allow_nan=False) + "\n"


def render(analyses: Sequence[Analysis], output: Path | None) -> str:
    return _json(_usual(analyses))


def render_paper(report: PaperReport, output: Path | None) -> str:
    return _json(_usual(report.paper.analyses) | {"paper": records.whole(report)})


def render_table(table: Comparisons) -> str:
    return _json({"format": FORMAT, "error_table": table_records(table)})
