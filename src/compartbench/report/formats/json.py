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
    return json.dumps({"format": FORMAT, **lists}, indent=1, allow_nan=False) + "\n"
