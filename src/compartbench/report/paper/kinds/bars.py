"""A group of bars for each row, with whiskers of one SD."""

from collections.abc import Iterator, Sequence

from matplotlib.axes import Axes

from compartbench.paper.grid import Grid
from compartbench.paper.layout import Item
from compartbench.paper.sources import Paper
from compartbench.report.document import Block
from compartbench.report.paper.charts import Chart, Series, mark_published


def _draw(axes: Axes, series: Sequence[Series]) -> None:
    width = 0.8 / max(len(series), 1)
    for index, each in enumerate(series):
        at = [row - 0.4 + (index + 0.5) * width for row in range(len(each.places))]
        if not all(place.value.missing for place in each.places):
            above = [place.value.sd or 0 for place in each.places]
            # A time cannot be negative, however large its SD.
            below = [
                min(sd, top) if top > 0 else sd for sd, top in zip(above, each.heights, strict=True)
            ]
            spread = [below, above]
            axes.bar(at, each.heights, width, yerr=spread, color=each.colour, label=each.label)
        mark_published(axes, at, each.published, "black")


def from_grids(paper: Paper, item: Item, grids: Sequence[Grid]) -> Iterator[Block]:
    yield from Chart(paper, item, grids, _draw).blocks()
