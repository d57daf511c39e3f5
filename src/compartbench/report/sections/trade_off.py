"""The figure of cost against containment."""

from collections.abc import Iterator
from functools import partial

from compartbench.analysis.model import Analysis
from compartbench.report.containment_plot import cost_and_containment
from compartbench.report.document import Block, Figure, Heading

ORDER = 15


def blocks(analysis: Analysis) -> Iterator[Block]:
    if analysis.containment and any(cell.versus_baseline for cell in analysis.cells):
        yield Heading("Cost against containment")
        caption = "Cost against what is blocked. Each mark on the left is one headline figure."
        yield Figure(caption, partial(cost_and_containment, analysis))
