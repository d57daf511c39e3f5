"""One bar for each row, with the columns on top of each other."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes

from compartbench.paper.grid import Grid
from compartbench.paper.layout import Item
from compartbench.paper.sources import Paper
from compartbench.report.document import Block
from compartbench.report.paper.charts import Chart, Series
from compartbench.report.paper.wording import method


def _draw(axes: Axes, series: Sequence[Series]) -> None:
    below = np.zeros(len(series[0].places) if series else 0)
    for each in series:
        heights = np.nan_to_num(each.heights)
        look = {"color": each.colour, "edgecolor": "white", "linewidth": 0.5, "label": each.label}
        axes.bar(range(len(heights)), heights, 0.6, bottom=below, **look)  # type: ignore[arg-type]
        below = below + heights


def from_grids(paper: Paper, item: Item, grids: Sequence[Grid]) -> Iterator[Block]:
    # The parts of a bar have no whiskers.
    yield from Chart(paper, item, grids, _draw).blocks(method(grids).replace(" ± SD", ""))
