"""A line for each column, over the rows at equal steps, in a band of its SD or its quartiles."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes

from compartbench.paper.grid import Grid, Place
from compartbench.paper.layout import Item
from compartbench.paper.sources import Paper
from compartbench.report.document import Block
from compartbench.report.paper.charts import Chart, Series, mark_published, within_one_sd


def _band(place: Place) -> Sequence[float]:
    value = place.value
    if place.take.statistic == "median" and len(value.samples):
        return list(np.percentile(value.samples, [25, 75]))
    return within_one_sd(value)


def _draw(axes: Axes, series: Sequence[Series]) -> None:
    for index, each in enumerate(series):
        at = range(len(each.places))
        if not all(place.value.missing for place in each.places):
            # Later lines are lighter, so that one which lies under them still shows.
            look = {"color": each.colour, "ms": max(3, 6.5 - 2 * index), "label": each.label}
            axes.plot(at, each.heights, f"{'--' if index else '-'}{each.marker}", **look)  # type: ignore[arg-type]
            low, high = zip(*map(_band, each.places), strict=True)
            axes.fill_between(at, low, high, color=each.colour, alpha=0.15, linewidth=0)
        mark_published(axes, at, each.published, each.colour)


def from_grids(paper: Paper, item: Item, grids: Sequence[Grid]) -> Iterator[Block]:
    yield from Chart(paper, item, grids, _draw).blocks()
