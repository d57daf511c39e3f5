"""One bar for each row, along which the columns follow each other in time.

A column titled `PLACE: STAGE` has the colour of its place.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes

from compartbench.paper.grid import Grid
from compartbench.paper.layout import Item
from compartbench.paper.sources import Paper
from compartbench.report.canvas import as_label, looks
from compartbench.report.document import Block
from compartbench.report.paper import wording
from compartbench.report.paper.charts import Chart, Series
from compartbench.units import three_digits


def _draw(axes: Axes, series: Sequence[Series]) -> None:
    places = [each.title.partition(":")[0] for each in series]
    colours = looks(list(dict.fromkeys(places)))
    ends = np.zeros(len(series[0].places))
    for place, each in zip(places, series, strict=True):
        lengths, label = np.nan_to_num(each.heights), as_label(wording.labelled(place, each.places))
        rows = range(len(lengths))
        bars = axes.barh(rows, lengths, 0.6, left=ends, color=colours[place][0], label=label)
        ends = ends + lengths
    axes.bar_label(bars, [three_digits(end) for end in ends], padding=3)


def _turn(axes: Axes, grid: Grid) -> None:
    """A chart is set up for upright bars."""
    axes.set(xlabel=axes.get_ylabel(), ylabel=axes.get_xlabel())
    axes.set(xlim=(0, axes.dataLim.xmax * 1.08), ylim=(len(grid.rows) - 0.4, -0.6))
    axes.set_yticks(range(len(grid.rows)), [line.title for line in grid.rows])
    axes.grid(False, axis="y")
    axes.grid(True, axis="x")


def from_grids(paper: Paper, item: Item, grids: Sequence[Grid]) -> Iterator[Block]:
    if any(column.right for column in item.columns):
        raise ValueError("a timeline has no right axis")
    yield from Chart(paper, item, grids, _draw, bottom=_turn).blocks()
