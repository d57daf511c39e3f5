"""What the figures of a layout share: panels, axes, a legend, and their values as a table."""

import math
import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas

from compartbench.definitions import Definition, validate
from compartbench.paper.grid import Grid, Place
from compartbench.paper.layout import Item
from compartbench.paper.sources import Paper
from compartbench.paper.values import Value
from compartbench.report.canvas import COLOURS, MARKERS, as_label, new_canvas
from compartbench.report.document import Block, Datum, Figure
from compartbench.report.paper import wording
from compartbench.report.paper.tables import table_of
from compartbench.report.plots import plain_ticks

_MOST_ROWS_SIDE_BY_SIDE = 16


class ChartOptions(Definition):
    # Of the left axis.
    log: bool = False


@dataclass(frozen=True)
class Series:
    """A column of a grid, ready to draw."""

    title: str
    places: Sequence[Place]
    colour: str
    marker: str

    @property
    def label(self) -> str:
        return as_label(wording.labelled(self.title, self.places))

    @property
    def heights(self) -> list[float]:
        return [math.nan if p.value.number is None else p.value.number for p in self.places]

    @property
    def published(self) -> list[float]:
        printed = (place.published and place.published.main for place in self.places)
        return [each.number if each else math.nan for each in printed]


Draw = Callable[[Axes, Sequence[Series]], None]


def within_one_sd(value: Value) -> tuple[float, float]:
    """It stops at zero, however large the SD, unless a sample lies below."""
    if value.number is None or value.sd is None:
        return math.nan, math.nan
    floor = -math.inf if (value.samples < 0).any() else 0
    return max(floor, value.number - value.sd), value.number + value.sd


def mark_published(axes: Axes, at: Sequence[float], heights: Sequence[float], colour: str) -> None:
    if not all(map(math.isnan, heights)):
        style = {"markerfacecolor": "white", "markeredgecolor": colour, "markersize": 5}
        axes.plot(at, heights, "D", label="published", zorder=5, **style)  # type: ignore[arg-type]


def points(axes: Axes, series: Sequence[Series]) -> None:
    """For the right axis, whose values are of another kind than the left one's."""
    for each in series:
        at = range(len(each.places))
        axes.plot(at, each.heights, f":{each.marker}", color="black", label=each.label)
        if not all(map(math.isnan, each.published)):
            # Unlike the left axis's diamonds, among which they stand.
            axes.plot(at, each.published, "+", color="black", label="published, right axis")


def _series(grid: Grid, right: bool) -> list[Series]:
    found = []
    for index, line in enumerate(grid.columns):
        places = grid.column(index)
        if line.right == right and any(p.published or not p.value.missing for p in places):
            look = COLOURS[index % len(COLOURS)], MARKERS[index % len(MARKERS)]
            found.append(Series(line.title, places, *look))
    return found


def _unit(paper: Paper, series: Sequence[Series]) -> str:
    places = [place for each in series for place in each.places]
    if len({wording.unit_of(paper, p) for p in places if not p.value.missing}) > 1:
        raise ValueError("the columns of one axis have different units")
    return textwrap.fill(wording.shared_unit(paper, places), 34)


def _points(row: str, value: Value, of_samples: bool) -> list[tuple[Datum, Datum, Datum]]:
    """The place along the bottom, the height and the SD of all that is drawn for one value."""
    if value.curve:
        return [(x, y, None) for x, y in value.curve]
    if of_samples and len(value.samples):
        return [(row, y, None) for y in value.samples.tolist()]
    return [(row, value.number, value.sd)]


def name_rows(axes: Axes, grid: Grid) -> None:
    titles = [line.title for line in grid.rows]
    is_crowded = len(titles) > 6 and max(map(len, titles)) > 3
    shown = titles if is_crowded else [textwrap.fill(title, 16) for title in titles]
    turn = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
    axes.set_xticks(range(len(titles)), shown, **turn)  # type: ignore[arg-type]
    axes.set_xlim(-0.6, len(titles) - 0.4)


@dataclass(frozen=True)
class Chart:
    paper: Paper
    item: Item
    grids: Sequence[Grid]
    left: Draw
    right: Draw = points
    bottom: Callable[[Axes, Grid], None] = name_rows

    def _panel(self, axes: Axes, grid: Grid, options: ChartOptions) -> None:
        left, right = _series(grid, right=False), _series(grid, right=True)
        self.left(axes, left)
        axes.set(title=grid.title, xlabel=self.item.heading, ylabel=_unit(self.paper, left))
        axes.grid(True, axis="y")
        if options.log:
            # Asked for, so it is logarithmic however narrow the range.
            plain_ticks(axes.yaxis, 1, max(10, axes.dataLim.ymax / axes.dataLim.minposy))
            low, high = axes.get_ylim()
            axes.set_ylim(min(low, high / 10), high)
        else:
            plain_ticks(axes.yaxis, 0, 1)
            axes.set_ylim(bottom=min(0, axes.dataLim.ymin * 1.05))
        if right:
            twin = axes.twinx()
            self.right(twin, right)
            twin.spines["right"].set_visible(True)
            twin.set(ylabel=_unit(self.paper, right), ylim=(min(0, twin.dataLim.ymin * 1.1), None))
            plain_ticks(twin.yaxis, 0, 1)
        self.bottom(axes, grid)

    def _draw(self, grids: Sequence[Grid], options: ChartOptions) -> Canvas:
        across = 2 if len(grids) == 4 else min(3, len(grids))
        if any(len(grid.rows) > _MOST_ROWS_SIDE_BY_SIDE for grid in grids):
            across = 1
        down = math.ceil(len(grids) / across)
        canvas = new_canvas(0.5 + 2.8 * down)
        for index, grid in enumerate(grids, 1):
            self._panel(canvas.add_subplot(down, across, index), grid, options)
        legend = {
            label: handle
            for axes in canvas.axes
            for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
        }
        if published := legend.pop("published", None):
            legend[f"published: {self.paper.layout.credit}"] = published
        if legend:
            canvas.legend(legend.values(), legend, loc="outside upper center", ncols=3)
        return canvas

    def _data(self, grids: Sequence[Grid], of_samples: bool) -> Iterator[Sequence[Datum]]:
        yield "panel", "series", "x", "value", "sd", "unit", "published", "labels"
        for grid in grids:
            for row, places in zip(grid.rows, grid.places, strict=True):
                for column, place in zip(grid.columns, places, strict=True):
                    value, unit = place.value, wording.unit_of(self.paper, place)
                    theirs = place.published.text if place.published else None
                    rest = unit, theirs, "; ".join(wording.labels(value.sources))
                    for point in _points(row.title, value, of_samples):
                        yield grid.title, column.title, *point, *rest

    def blocks(self, remark: str = "", of_samples: bool = False) -> Iterator[Block]:
        """With nothing of ours to draw, what the paper printed is only listed."""
        options = validate(ChartOptions, self.item.options, f"{self.paper.path}: {self.item.name}")
        grids = [grid for grid in self.grids if not all(place.value.missing for place in grid)]
        for grid in grids:
            for right in (False, True):
                _unit(self.paper, _series(grid, right))
        if grids:
            caption = f"{wording.caption(self.item)}. {remark or wording.method(grids)}".strip()
            draw, data = partial(self._draw, grids, options), partial(self._data, grids, of_samples)
            yield Figure(caption, draw, data)
        for grid in self.grids:
            is_published = any(place.published for place in grid)
            is_drawn = any(grid is each for each in grids)
            if is_published or (is_drawn and not any(place.value.curve for place in grid)):
                yield table_of(self.paper, self.item, grid, folded=not is_published)
