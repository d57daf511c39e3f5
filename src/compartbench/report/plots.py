"""The figures of timings: ratios with intervals, lines by size, and box plots."""

import math
import textwrap
from collections.abc import Iterator, Sequence

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure as Canvas
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from compartbench.analysis.model import Analysis, Cell
from compartbench.report.canvas import COLOURS, GREY, looks, new_canvas
from compartbench.units import scale_for

MOST_PANELS = 24
COLUMNS = 3
_VERDICTS = {
    "worse": (COLOURS[5], "o"),
    "better": (COLOURS[0], "s"),
    "same": (COLOURS[2], "D"),
    "unsure": (GREY, "x"),
    "no verdict": (GREY, "."),
}


def largest_effects(groups: Sequence[Sequence[Cell]]) -> tuple[list[Sequence[Cell]], str]:
    """The figures that fit, in their order, and a sentence if others had to be left out."""
    if len(groups) <= MOST_PANELS:
        return list(groups), ""
    sizes = [max(c.versus_baseline.size if c.versus_baseline else 0 for c in g) for g in groups]
    kept = sorted(range(len(groups)), key=lambda index: -sizes[index])[:MOST_PANELS]
    remark = f" These are the {MOST_PANELS} largest effects of {len(groups)}."
    return [groups[index] for index in sorted(kept)], remark


def plain_ticks(axis: Axis, low: float, high: float) -> None:
    """A few plain numbers, on a logarithmic scale if the values span a wide range."""
    if low > 0 and high / low > 8:
        axis.axes.set(**{f"{axis.axis_name}scale": "log"})  # type: ignore[attr-defined]
        # Labels of six digits would run into each other in a narrow panel.
        most = 4 if high > 50_000 else 7
        axis.set_major_locator(LogLocator(subs=(1, 3) if high / low < 100 else (1,), numticks=most))
    else:
        axis.set_major_locator(MaxNLocator(4))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.8g}"))


def _rows_of_mechanisms(
    analysis: Analysis, groups: Sequence[Sequence[Cell]], names: Sequence[str]
) -> tuple[Canvas, list[Axes]]:
    columns = 2 if len(groups) == 4 else min(COLUMNS, len(groups))
    rows = math.ceil(len(groups) / columns)
    canvas = new_canvas(0.3 + rows * (0.85 + 0.17 * len(names)))
    panels = [canvas.add_subplot(rows, columns, index + 1) for index in range(len(groups))]
    for index, (axes, group) in enumerate(zip(panels, groups, strict=True)):
        labels = [
            textwrap.fill(analysis.titled(name), 44) if index % columns == 0 else ""
            for name in names
        ]
        axes.set_title(textwrap.fill(analysis.name(group[0]), 96 // columns))
        axes.set_yticks(range(len(names)), labels)
        axes.tick_params(axis="y", length=0)
        axes.grid(True)
    return canvas, panels


def _present(analysis: Analysis, groups: Sequence[Sequence[Cell]]) -> list[str]:
    seen = {cell.mechanism for group in groups for cell in group}
    return [name for name in analysis.mechanisms if name in seen]


def overview(analysis: Analysis, groups: Sequence[Sequence[Cell]]) -> Canvas:
    names = [name for name in _present(analysis, groups) if name != analysis.baseline]
    canvas, panels = _rows_of_mechanisms(analysis, groups, names)
    used = set()
    for axes, group in zip(panels, groups, strict=True):
        extent = [0.98, 1.02]
        for cell in group:
            if comparison := cell.versus_baseline:
                used.add(verdict := comparison.verdict or "no verdict")
                (colour, marker), row = _VERDICTS[verdict], names.index(cell.mechanism)
                bounds = comparison.interval or (comparison.ratio, comparison.ratio)
                axes.plot(bounds, [row, row], color=colour, linewidth=1.4)
                axes.plot(comparison.ratio, row, marker, color=colour, markersize=4)
                extent += bounds
        axes.axvline(1, color="black", linewidth=0.7)
        plain_ticks(axes.xaxis, min(extent), max(extent))
        axes.set_ylim(len(names) - 0.5, -0.5)
        if group[0].info.better == "higher":
            axes.set_xlabel("higher is better")
    handles = [
        Line2D([], [], color=c, marker=m, label=v) for v, (c, m) in _VERDICTS.items() if v in used
    ]
    canvas.legend(handles=handles, loc="outside upper center", ncols=len(handles))
    return canvas


def boxes(analysis: Analysis, groups: Sequence[Sequence[Cell]]) -> Canvas:
    names = _present(analysis, groups)
    canvas, panels = _rows_of_mechanisms(analysis, groups, names)
    style = looks(list(analysis.mechanisms))
    for axes, group in zip(panels, groups, strict=True):
        unit, size = scale_for(min(cell.median for cell in group), group[0].unit)
        parts = axes.boxplot(
            [cell.values / size for cell in group],
            positions=[names.index(cell.mechanism) for cell in group],
            orientation="horizontal",
            widths=0.6,
            patch_artist=True,
            manage_ticks=False,
            medianprops={"color": "black"},
            # As pixels, a million dots take no more room than ten.
            flierprops={"marker": ".", "markersize": 3, "rasterized": group[0].n > 500},
        )
        for box, cell in zip(parts["boxes"], group, strict=True):
            box.set(facecolor=style[cell.mechanism][0], alpha=0.7, linewidth=0.6)
        low, high = (pick(pick(c.values) for c in group) / size for pick in (min, max))
        plain_ticks(axes.xaxis, low, high)
        axes.set(xlabel=unit, ylim=(len(names) - 0.5, -0.5))
    return canvas


def bars(analysis: Analysis, groups: Sequence[Sequence[Cell]]) -> Canvas:
    names = _present(analysis, groups)
    canvas, panels = _rows_of_mechanisms(analysis, groups, names)
    style = looks(list(analysis.mechanisms))
    for axes, group in zip(panels, groups, strict=True):
        unit, size = scale_for(max(cell.mean for cell in group), group[0].unit)
        for cell in group:
            row, spread = names.index(cell.mechanism), (cell.sd or 0) / size
            axes.barh(row, cell.mean / size, 0.6, xerr=spread, color=style[cell.mechanism][0])
        plain_ticks(axes.xaxis, 0, 1)
        axes.set(xlabel=unit, xlim=(0, None), ylim=(len(names) - 0.5, -0.5))
    return canvas


def _by_mechanism(axis: str, sweep: Sequence[Cell]) -> Iterator[tuple[str, list[Cell]]]:
    for name in dict.fromkeys(cell.mechanism for cell in sweep):
        yield name, sorted((c for c in sweep if c.mechanism == name), key=lambda c: c.params[axis])


def _sweep(analysis: Analysis, axis: str, sweep: Sequence[Cell], above: Axes, below: Axes) -> None:
    first, style = sweep[0], looks(list(analysis.mechanisms))
    levels = sorted({cell.params[axis] for cell in sweep})
    unit, size = scale_for(min(cell.median for cell in sweep), first.unit)
    ratios = [0.98, 1.02]
    for name, cells in _by_mechanism(axis, sweep):
        colour, marker = style[name]
        line = {"color": colour, "marker": marker, "markersize": 3.5, "linewidth": 1}
        places = [levels.index(cell.params[axis]) for cell in cells]
        low, middle, high = ([cell.quartiles[i] / size for cell in cells] for i in range(3))
        above.plot(places, middle, **line)  # type: ignore[arg-type]
        above.fill_between(places, low, high, color=colour, alpha=0.15, linewidth=0)
        own = [cell.versus_baseline.ratio if cell.versus_baseline else math.nan for cell in cells]
        below.plot(places, own, **line)  # type: ignore[arg-type]
        ratios += [ratio for ratio in own if not math.isnan(ratio)]
    others = {name: value for name, value in first.params.items() if name != axis}
    case = analysis.show_params(first.experiment, others)
    title = first.metric.replace("_", " ") + (f" ({case})" if case else "")
    above.set(title=textwrap.fill(title, 34), ylabel=unit)
    plain_ticks(above.yaxis, *(pick(c.median / size for c in sweep) for pick in (min, max)))
    below.axhline(1, color="black", linewidth=0.7)
    plain_ticks(below.yaxis, min(ratios), max(ratios))
    shown = range(0, len(levels), math.ceil(len(levels) / 4))
    below.set_xticks(shown, [analysis.show_param(first.experiment, axis, levels[i]) for i in shown])
    below.set(ylabel="ratio", xlabel=axis)
    above.tick_params(labelbottom=False)


def lines(analysis: Analysis, axis: str, sweeps: Sequence[Sequence[Cell]]) -> Canvas:
    """The values of `axis` stand at equal steps."""
    columns = 2 if len(sweeps) == 4 else min(COLUMNS, len(sweeps))
    rows, names = math.ceil(len(sweeps) / columns), _present(analysis, sweeps)
    canvas = new_canvas(3.3 * rows + 0.2 * math.ceil(len(names) / 4))
    grid = canvas.add_gridspec(2 * rows, columns, height_ratios=[3, 2] * rows)
    for index, sweep in enumerate(sweeps):
        row, column = divmod(index, columns)
        above = canvas.add_subplot(grid[2 * row, column])
        _sweep(
            analysis,
            axis,
            sweep,
            above,
            canvas.add_subplot(grid[2 * row + 1, column], sharex=above),
        )
    style = looks(list(analysis.mechanisms))
    handles = [Line2D([], [], color=style[n][0], marker=style[n][1]) for n in names]
    canvas.legend(handles, map(analysis.titled, names), loc="outside upper center", ncols=4)
    return canvas
