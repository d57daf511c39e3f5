"""The figures of a trace: a heat map of libraries, and a graph of compartments."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure as Canvas
from matplotlib.patches import FancyArrowPatch
from numpy.typing import NDArray

from compartbench.policy.builtin import COMPARTMENTS, stem
from compartbench.policy.placement import Placement
from compartbench.report.canvas import COLOURS, GREY, new_canvas
from compartbench.results.crossings import Trace
from compartbench.tracing.summary import calls_by_pair

MOST_LIBRARIES = 20
MOST_COMPARTMENTS = 12
MOST_LETTERS = 26
LINE_POINTS = 80
BEND = 0.08
Points = NDArray[np.float64]


def _short(name: str) -> str:
    name = stem(name)
    return name if len(name) <= MOST_LETTERS else f"{name[:15]}…{name[-10:]}"


def _compact(number: float) -> str:
    size, letter = next(
        (each for each in ((1e9, "G"), (1e6, "M"), (1e3, "k")) if number >= each[0] * 0.9995),
        (1, ""),
    )
    if number < 0.01:
        return "<.01"
    return f"{number / size:.{2 if number / size < 10 else 3}g}{letter}"


def _busiest(weights: Mapping[tuple[str, str], int], side: int) -> list[str]:
    totals: Counter[str] = Counter()
    for pair, calls in weights.items():
        totals[pair[side]] += calls
    return [name for name, _ in totals.most_common(MOST_LIBRARIES)]


def heat_map(trace: Trace) -> Canvas:
    pairs = calls_by_pair(trace)
    callers, callees = _busiest(pairs, 0), _busiest(pairs, 1)
    pointers = {(each.caller, each.callee) for each in trace.pointers}
    values = np.array([[pairs[a, b] / (trace.units or 1) for b in callees] for a in callers])
    canvas = new_canvas(2.0 + 0.3 * len(callers), min(9.0, 3.8 + 0.6 * len(callees)))
    axes = canvas.subplots()
    least, most = values[values > 0].min(), values.max()
    scale = LogNorm(max(least / 3, most / 1e4), most, clip=True)
    image = axes.imshow(np.ma.masked_equal(values, 0), cmap="Blues", norm=scale, aspect="auto")
    for (row, column), value in np.ndenumerate(values):
        uncounted = "?" if (callers[row], callees[column]) in pointers else ""
        text = _compact(value) if value else uncounted
        colour = "white" if value and scale(value) > 0.6 else "black"
        axes.text(column, row, text, ha="center", va="center", fontsize=7, color=colour)
    axes.set_xticks(range(len(callees)), map(_short, callees), rotation=45, ha="right")
    axes.set_yticks(range(len(callers)), map(_short, callers))
    axes.set(xlabel="callee", ylabel="caller")
    label = f"calls per {trace.unit}" if trace.units else "calls"
    bar = canvas.colorbar(image, label=label, format="{x:g}")
    bar.minorticks_off()
    return canvas


def _line(start: tuple[float, float], end: tuple[float, float], bend: float) -> Points:
    """Points along matplotlib's `arc3`."""
    steps = np.linspace(0, 1, LINE_POINTS)[:, None]
    sideways = bend * np.array([end[1] - start[1], start[0] - end[0]])
    line: Points = (1 - steps) * start + steps * end + 2 * steps * (1 - steps) * sideways
    return line


def _clear_spot(lines: Sequence[Points], own: int, taken: Sequence[Points]) -> Points:
    """The point of an arrow's first half that is furthest from other arrows, boxes and labels."""
    spots = lines[own][LINE_POINTS // 4 : LINE_POINTS // 2]
    others = np.concatenate([*lines[:own], *lines[own + 1 :], *taken])
    room = np.linalg.norm(spots[:, None] - others, axis=2).min(axis=1)
    spot: Points = spots[room.argmax()]
    return spot


def compartment_graph(trace: Trace, placement: Placement) -> Canvas:
    traffic, members = placement.traffic(trace.calls), placement.members(trace.names)
    weight = {home: sum(n for pair, n in traffic.items() if home in pair) for home in members}
    shown = sorted(filter(weight.get, members), key=lambda home: -weight[home])[:MOST_COMPARTMENTS]
    canvas = new_canvas(5.8)
    axes = canvas.subplots()
    axes.set(xlim=(-1.3, 1.3), ylim=(-1.15, 1.15))
    axes.set_axis_off()
    places, boxes = {}, {}
    # The busiest ones alternate with the quietest, so that heavy arrows get room.
    for index, home in enumerate([*shown[::2], *shown[1::2]]):
        angle = 2 * math.pi * index / len(shown)
        places[home] = math.sin(angle), math.cos(angle)
        size = f"\n{len(members[home])} libraries" if len(members[home]) > 1 else ""
        fill = "#e8e8e8" if home.name in COMPARTMENTS else "#dcedf8" if size else "white"
        style = {"boxstyle": "round,pad=0.5", "facecolor": fill, "edgecolor": GREY}
        name = _short(home.name) + size
        label = axes.text(*places[home], name, ha="center", va="center", bbox=style, zorder=3)
        boxes[home] = label.get_bbox_patch()
    edges = [(pair, n) for pair, n in traffic.most_common() if set(pair) <= places.keys()]
    # Arrows that run both ways bend away from each other.
    bends = [BEND if (callee, caller) in traffic else 0 for (caller, callee), _ in edges]
    lines = [_line(places[a], places[b], bends[rank]) for rank, ((a, b), _) in enumerate(edges)]
    taken = [np.array(list(places.values()))]
    # Arrows end at the boxes, whose size is only known once they have been laid out.
    canvas.draw_without_rendering()
    for rank, ((caller, callee), calls) in reversed(list(enumerate(edges))):
        share = math.sqrt(calls / edges[0][1])
        arrow = FancyArrowPatch(
            places[caller],
            places[callee],
            patchA=boxes[caller],
            patchB=boxes[callee],
            arrowstyle="-|>",
            connectionstyle=f"arc3,rad={bends[rank]}",
            mutation_scale=10 + 8 * share,
            linewidth=0.5 + 4 * share,
            color=COLOURS[0] if rank < MOST_COMPARTMENTS else "#bbbbbb",
        )
        axes.add_patch(arrow)
        if rank < MOST_COMPARTMENTS:
            x, y = _clear_spot(lines, rank, taken)
            taken.append(np.array([[x, y]]))
            paper = {"boxstyle": "round,pad=0.15", "facecolor": "white", "edgecolor": "none"}
            text = _compact(calls / (trace.units or 1))
            axes.text(x, y, text, ha="center", va="center", fontsize=8, bbox=paper, zorder=4)
    return canvas
