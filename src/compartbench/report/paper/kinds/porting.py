"""Tables of porting effort, and its two charts. The first columns are lines changed, and lines."""

from collections.abc import Iterator, Sequence

from compartbench.paper.assessed import is_named, ports
from compartbench.paper.grid import Grid
from compartbench.paper.layout import Item
from compartbench.paper.sources import Paper
from compartbench.report.assessment_plots import Changed, by_port
from compartbench.report.assessments import changed_in, port_table
from compartbench.report.document import Block
from compartbench.report.paper import wording
from compartbench.report.paper.kinds import table


def _bars(grid: Grid) -> Iterator[Changed]:
    for row, (lines, total, *_) in zip(grid.rows, grid.places, strict=True):
        if lines.value.number is not None and total.value.number is not None:
            yield Changed(row.title, lines.value.number, total.value.number)
        printed = (place.published.main for place in (lines, total) if place.published)
        theirs = [each.number for each in printed if each]
        if len(theirs) == 2:
            yield Changed(f"{row.title}, published", theirs[0], theirs[1], is_published=True)


def from_grids(paper: Paper, item: Item, grids: Sequence[Grid]) -> Iterator[Block]:
    if not grids or len(grids[0].columns) < 2:
        raise ValueError("its first two columns must be the lines changed, and all lines")
    words = {
        word for place in grids[0] if place.take.assessed for word in place.take.assessed.ports
    }
    others = [p for p in ports(paper) if not any(is_named(p.repository, word) for word in words)]
    if bars := [*_bars(grids[0]), *map(changed_in, others)]:
        credit = f" Grey: {paper.layout.credit}." * any(each.is_published for each in bars)
        yield by_port(f"{wording.caption(item)}.{credit}", bars)
    yield from table.from_grids(paper, item, grids)
    if others:
        yield port_table(f"{item.name}: ports that the paper does not have", others)
