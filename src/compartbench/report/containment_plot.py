"""Each mechanism's costs, beside the capabilities that it blocks."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas

from compartbench.analysis.costs import costs
from compartbench.analysis.model import Analysis
from compartbench.report.canvas import COLOURS, GREY, as_label, looks, new_canvas
from compartbench.report.plots import plain_ticks

_MARKS: dict[str, dict[str, Any]] = {
    "blocked": {"marker": "s", "color": COLOURS[0]},
    "partly": {"marker": "s", "color": COLOURS[0], "fillstyle": "left"},
    "open": {"marker": "x", "color": COLOURS[5], "markersize": 4},
    "untested": {"marker": ".", "color": GREY, "markersize": 3},
}


def _draw_costs(axes: Axes, analysis: Analysis, names: Sequence[str]) -> None:
    measured, ratios = costs(analysis), [0.98, 1.02]
    for experiment, (_, marker) in looks(list(analysis.manifest.experiments)).items():
        points = [
            (each.ratio, row)
            for row, name in enumerate(names)
            for figure, each in (*measured[name].main.items(), *measured[name].memory.items())
            if figure[0] == experiment and name != analysis.baseline
        ]
        if points:
            style: dict[str, Any] = {"color": GREY, "fillstyle": "none", "markersize": 5}
            axes.plot(*zip(*points, strict=True), marker, label=as_label(experiment), **style)
            ratios += [ratio for ratio, _ in points]
    axes.axvline(1, color="black", linewidth=0.7)
    plain_ticks(axes.xaxis, min(ratios), max(ratios))
    axes.set_yticks(range(len(names)), [analysis.titled(name) for name in names])
    axes.set_xlabel(f"cost, as a multiple of {analysis.baseline}")
    axes.grid(True)


def _draw_capabilities(axes: Axes, analysis: Analysis, names: Sequence[str]) -> None:
    columns = list(dict.fromkeys(each.capability for each in analysis.containment))
    for outcome, mark in _MARKS.items():
        points = [
            (columns.index(each.capability), names.index(each.mechanism))
            for each in analysis.containment
            if each.outcome == outcome
        ]
        if points:
            axes.plot(*zip(*points, strict=True), linestyle="", label=outcome, **mark)
    axes.set_xticks(range(len(columns)), columns, rotation=45, ha="right", rotation_mode="anchor")
    axes.set_xlim(-0.6, len(columns) - 0.4)
    axes.grid(True, axis="y")


def cost_and_containment(analysis: Analysis) -> Canvas:
    names = list(dict.fromkeys(each.mechanism for each in analysis.containment))
    canvas = new_canvas(2.3 + 0.24 * len(names))
    left, right = canvas.subplots(1, 2, sharey=True)
    _draw_costs(left, analysis, names)
    _draw_capabilities(right, analysis, names)
    left.set_ylim(len(names) - 0.5, -0.5)
    for axes in (left, right):
        axes.tick_params(axis="y", length=0)
        if axes.get_legend_handles_labels()[0]:
            spacing = {"columnspacing": 1, "handletextpad": 0.3}
            axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4, **spacing)
    return canvas
