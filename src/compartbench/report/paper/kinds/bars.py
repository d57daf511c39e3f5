"""A group of bars for each row, with whiskers of one SD."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes

from compartbench.paper.grid import Grid
from compartbench.paper.layout import Item
from compartbench.paper.sources import Paper
from compartbench.report.document import Block
from compartbench.report.paper.charts import Chart, Series, mark_published, within_one_sd


def _draw(axes: Axes, series: Sequence[Series]) -> None:
    width = 0.8 / max(len(series), 1)
    for index, each in enumerate(series):
        at = [row - 0.4 + (index + 0.5) * width for row in range(len(each.places))]
        if not all(place.value.missing for place in each.places):
            ends = np.transpose([within_one_sd(place.value) for place in each.places])
            spread = abs(ends - each.heights)
            axes.bar(at, each.heights, width, yerr=spread, color=each.colour, label=each.label)
        mark_published(axes, at, each.published, "black")


def from_grids(paper: Paper, item: Item, grids: Sequence[Grid]) -> Iterator[Block]:
    yield from Chart(paper, item, grids, _draw).blocks()
