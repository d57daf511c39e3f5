"""JSON, as docs/formats.md describes it."""

import json
from collections.abc import Sequence
from pathlib import Path

from compartbench.analysis.model import Analysis
from compartbench.report.records import Plain, lists_of

FORMAT = 1


def render(analyses: Sequence[Analysis], output: Path | None) -> str:
    lists: dict[str, list[Plain]] = {}
    for analysis in analyses:
        for name, entries in lists_of(analysis).items():
            lists.setdefault(name, []).extend(entries)
    probed = next((index for index, each in enumerate(analyses) if each.containment), 0)
    report = {"format": FORMAT, "decision": lists["decisions"][probed], **lists}
    return json.dumps(report, indent=1, allow_nan=False) + "\n"
