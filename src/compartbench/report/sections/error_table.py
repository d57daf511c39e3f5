"""The first answer of a study that compares mechanisms by class of error."""

from collections.abc import Iterator, Sequence

from compartbench.analysis.error_table import compare_by_error
from compartbench.analysis.model import Analysis
from compartbench.report.document import Block, Heading
from compartbench.report.error_table.blocks import every_cost, every_probe, for_page

ORDER = 0


def joined(analyses: Sequence[Analysis]) -> Iterator[Block]:
    if table := compare_by_error(analyses):
        yield Heading("By class of error")
        yield from for_page(table)
        yield from (each for each in (every_probe(table), every_cost(table)) if each.rows)
