"""A box plot of the samples of each place."""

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
        samples = [place.value.samples for place in each.places]
        if any(map(len, samples)):
            axes.boxplot(
                samples,
                positions=at,
                widths=0.85 * width,
                whis=(0, 100),
                patch_artist=True,
                manage_ticks=False,
                boxprops={"facecolor": each.colour, "edgecolor": each.colour},
                whiskerprops={"color": each.colour},
                capprops={"color": each.colour},
                medianprops={"color": "black"},
                label=each.label,
            )
        mark_published(axes, at, each.published, "black")


def from_grids(paper: Paper, item: Item, grids: Sequence[Grid]) -> Iterator[Block]:
    remark = "A box holds the middle half of the samples, and its whiskers all of them."
    yield from Chart(paper, item, grids, _draw).blocks(remark, of_samples=True)
