"""Capacity curves, measured or imported."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

from matplotlib.figure import Figure as Canvas
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from compartbench.analysis.model import Analysis
from compartbench.report.canvas import looks, new_canvas
from compartbench.report.document import Block, Figure, Heading, Table
from compartbench.results.model import Record
from compartbench.units import scale_for, show

ORDER = 45
# Each panel's title and unit, and its two keys of a series.
_PANELS = (
    ("Proportional memory of the replicas", "B", "started", "pss"),
    ("Resident memory of the replicas", "B", "started", "rss"),
    ("Memory in use on the machine", "B", "started", "used"),
    ("Swap in use", "B", "started", "swap"),
    ("Time to start each", "ns", "started", "start"),
    ("Replicas alive", "count", "elapsed", "alive"),
    ("Replicas started", "count", "elapsed", "started"),
)


def _curve(record: Record, x: str, y: str) -> list[tuple[float, float]]:
    """The point after the wipe belongs only on an axis of time."""
    points = [p for p in record.series if x in p and y in p]
    return [(p[x], p[y]) for p in points if x == "elapsed" or p.get("alive", 1) or not p[x]]


def _curves(analysis: Analysis, records: Sequence[Record]) -> Canvas:
    panels = [p for p in _PANELS if any(y for r in records for _, y in _curve(r, *p[2:]))][:6]
    columns = 2 if len(panels) == 4 else max(1, min(3, len(panels)))
    rows = math.ceil(len(panels) / columns)
    style = looks(list(analysis.mechanisms))
    canvas = new_canvas(0.6 + 2.4 * rows)
    for index, (title, unit, x, y) in enumerate(panels):
        axes = canvas.add_subplot(rows, columns, index + 1)
        curves = [_curve(record, x, y) for record in records]
        name, size = scale_for(max(value for curve in curves for _, value in curve), unit)
        across, width = scale_for(
            max(at for curve in curves for at, _ in curve), "ns" if x == "elapsed" else "count"
        )
        for record, curve in zip(records, curves, strict=True):
            colour, marker = style[record.mechanism]
            xs, ys = [at / width for at, _ in curve], [value / size for _, value in curve]
            axes.plot(
                xs,
                ys,
                color=colour,
                marker=marker,
                markersize=3,
                markevery=len(xs) // 10 + 1,
                linewidth=1,
            )
        axes.set(
            title=title,
            ylabel=name,
            xlabel=f"elapsed, {across}" if x == "elapsed" else "replicas started",
        )
        axes.set_ylim(0, 1.06 * max(value for curve in curves for _, value in curve) / size)
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=x != "elapsed"))
        axes.grid(True)
    handles = [
        Line2D([], [], color=style[r.mechanism][0], marker=style[r.mechanism][1]) for r in records
    ]
    canvas.legend(
        handles,
        [analysis.titled(r.mechanism) for r in records],
        loc="outside upper center",
        ncols=4,
    )
    return canvas


def _row(analysis: Analysis, record: Record) -> list[str]:
    def last(key: str) -> str:
        values = [p[key] for p in record.series if p.get(key)]
        return f"{values[-1]:,.0f}" if values else "-"

    peak = max((p["used"] for p in record.series if "used" in p), default=None)
    return [
        analysis.titled(record.mechanism),
        last("started"),
        last("alive"),
        show(peak, "B"),
        record.detail or "not recorded",
    ]


def blocks(analysis: Analysis) -> Iterator[Block]:
    fills: dict[str, list[Record]] = {}
    for record in analysis.series:
        if any("started" in point for point in record.series):
            case = analysis.show_params(record.experiment, record.params, every=True)
            title = f"{record.experiment} ({case})" if case else record.experiment
            fills.setdefault(title, []).append(record)
    if fills:
        yield Heading("Capacity curves")
    for title, records in fills.items():
        columns = ["Mechanism", "Started", "Alive", "Peak memory in use", "End"]
        yield Table(
            f"{title}: the first fill under each mechanism",
            columns,
            [_row(analysis, r) for r in records],
            (1, 2, 3),
        )
        yield Figure(
            f"{title}: the first fill under each mechanism.", partial(_curves, analysis, records)
        )
