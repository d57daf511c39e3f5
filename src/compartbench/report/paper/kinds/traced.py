"""Where the calls of each trace among the report's folders go."""

from collections import Counter
from collections.abc import Iterator

from compartbench.paper.layout import Item
from compartbench.paper.sources import Paper
from compartbench.policy.builtin import PURE, TRUSTED
from compartbench.report.assessments import small_percent
from compartbench.report.document import Block, Table
from compartbench.report.paper import wording
from compartbench.report.paper.kinds import text
from compartbench.results.crossings import Trace, has_trace, read_trace

MOST_LIBRARIES = 8


def _table(caption: str, trace: Trace) -> Table:
    calls, harmless = Counter[str](), Counter[str]()
    for call in trace.calls:
        calls[call.callee] += call.calls
        harmless[call.callee] += call.calls * (call.symbol in PURE or call.symbol in TRUSTED)
    total = trace.total
    rows = [
        [name, f"{count:,}", small_percent(count, total), small_percent(harmless[name], total)]
        for name, count in calls.most_common(MOST_LIBRARIES)
    ]
    columns = ["Called", "Calls", "Share of all", "Pure or trusted functions, share of all"]
    origin = "CheriBSD's record" if trace.source == "kdump" else "traced on Linux"
    return Table(f"{caption} ({trace.subject}; {origin})", columns, rows, numeric=(1, 2, 3))


def blocks(paper: Paper, item: Item) -> Iterator[Block]:
    traces = [read_trace(each.run.folder) for each in paper.analyses if has_trace(each.run.folder)]
    yield from (_table(wording.caption(item), trace) for trace in traces)
    if not traces:
        yield from text.blocks(paper, item)
