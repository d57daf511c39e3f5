"""Rows by columns."""

from collections.abc import Iterator, Sequence

from compartbench.paper.grid import Grid
from compartbench.paper.layout import Item
from compartbench.paper.sources import Paper
from compartbench.report.document import Block
from compartbench.report.paper.tables import table_of


def from_grids(paper: Paper, item: Item, grids: Sequence[Grid]) -> Iterator[Block]:
    for grid in grids:
        if any(place.published or not place.value.missing for place in grid):
            yield table_of(paper, item, grid)
