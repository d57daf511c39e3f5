"""A line for each column, through all the points of one record's series."""

from collections.abc import Iterator, Sequence

from matplotlib.axes import Axes

from compartbench.paper.grid import Grid
from compartbench.paper.layout import Item
from compartbench.paper.sources import Paper
from compartbench.report.document import Block
from compartbench.report.paper.charts import Chart, Series
from compartbench.report.plots import plain_ticks


def _draw(axes: Axes, series: Sequence[Series]) -> None:
    for each in series:
        for curve in filter(None, (place.value.curve for place in each.places)):
            axes.plot(
                *zip(*curve, strict=True),
                color=each.colour,
                marker=each.marker,
                markersize=4,
                markevery=len(curve) // 12 + 1,
                label=each.label,
            )


def _number_the_axis(axes: Axes, grid: Grid) -> None:
    plain_ticks(axes.xaxis, 0, 1)


def from_grids(paper: Paper, item: Item, grids: Sequence[Grid]) -> Iterator[Block]:
    if not all(place.take.along for grid in grids for place in grid):
        raise ValueError("curves need `along`")
    yield from Chart(paper, item, grids, _draw, _draw, _number_the_axis).blocks()
