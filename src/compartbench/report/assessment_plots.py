"""The figures of past vulnerabilities and of porting effort, each with its values."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas

from compartbench.report.canvas import COLOURS, GREY, new_canvas
from compartbench.report.document import Datum, Figure
from compartbench.results.assessments import AdvisoryFile, Counts
from compartbench.units import three_digits

MOST_BARS = 25
# Each count includes the one before it.
_LAYERS = (
    ("fully", "in full", COLOURS[0]),
    ("certain", "in part", COLOURS[4]),
    ("possible", "probably", COLOURS[1]),
    ("with_compartments", "by a restartable compartment", COLOURS[2]),
    ("total", "not mitigated", "#cccccc"),
)
# A bar's counts, and the number that is 100%.
Bars = Mapping[str, tuple[Counts, int]]


def _name_bars(axes: Axes, names: Sequence[str]) -> None:
    axes.set_yticks(range(len(names)), [name[-40:] for name in names])
    axes.invert_yaxis()
    axes.grid(axis="x")


def _layers(counts: Counts, whole: int) -> Iterator[float]:
    ends = [100 * getattr(counts, name) / whole for name, _, _ in _LAYERS]
    return (end - start for start, end in zip([0, *ends], ends, strict=False))


def _draw_mitigated(bars: Bars, axis: str) -> Canvas:
    canvas = new_canvas(1.1 + 0.3 * len(bars))
    axes, starts = canvas.subplots(), [0.0] * len(bars)
    layers = zip(*(_layers(*each) for each in bars.values()), strict=True)
    for widths, (_, label, colour) in zip(layers, _LAYERS, strict=True):
        axes.barh(range(len(bars)), widths, 0.6, left=starts, label=label, color=colour)
        starts = [start + width for start, width in zip(starts, widths, strict=True)]
    _name_bars(axes, list(bars))
    axes.set(xlim=(0, min(100, max(starts) * 1.05)), xlabel=axis)
    canvas.legend(loc="outside upper center", ncols=len(_LAYERS))
    return canvas


def _mitigated(caption: str, bars: Bars, axis: str) -> Figure:
    def data() -> Iterator[Sequence[Datum]]:
        yield "name", "count", *(f"{label}, %" for _, label, _ in _LAYERS)
        for name, (counts, whole) in bars.items():
            yield [name, counts.total, *_layers(counts, whole)]

    return Figure(caption, partial(_draw_mitigated, bars, axis), data)


def by_file(caption: str, files: Sequence[AdvisoryFile]) -> Figure:
    return _mitigated(caption, {each.file: (each, each.total) for each in files}, "Advisories (%)")


def by_threat(caption: str, file: AdvisoryFile) -> Figure:
    groups = {"all": file, **file.by_threat}
    bars = {f"{name} ({each.total})": (each, each.total) for name, each in groups.items()}
    return _mitigated(caption, bars, "Advisories with that threat (%)")


def by_weakness(caption: str, file: AdvisoryFile) -> Figure:
    assigned = sum(each.total for each in file.cwe_groups.values())
    bars = {name: (each, assigned) for name, each in list(file.cwe_groups.items())[:MOST_BARS]}
    return _mitigated(caption, bars, f"Share of the {assigned} CWEs assigned (%)")


@dataclass(frozen=True)
class Changed:
    """The lines of source that one port changed."""

    name: str
    lines: float
    total: float
    is_published: bool = False

    @property
    def percent(self) -> float:
        return 100 * self.lines / self.total if self.total else 0


def _draw_ports(ports: Sequence[Changed]) -> Canvas:
    canvas = new_canvas(0.9 + 0.3 * len(ports))
    left, right = canvas.subplots(1, 2, sharey=True)
    colours = [GREY if each.is_published else COLOURS[0] for each in ports]
    lines = left.barh(range(len(ports)), [each.lines for each in ports], 0.6, color=colours)
    left.bar_label(lines, [f"{each.lines:,.0f}" for each in ports], padding=3)
    shares = right.barh(range(len(ports)), [each.percent for each in ports], 0.6, color=colours)
    right.bar_label(shares, [f"{three_digits(each.percent)}%" for each in ports], padding=3)
    _name_bars(left, [each.name for each in ports])
    right.grid(axis="x")
    for axes, label in ((left, "Lines of source changed"), (right, "Share of its source (%)")):
        axes.margins(x=0.15)
        axes.set(xlabel=label, xlim=(0, None))
    return canvas


def by_port(caption: str, ports: Sequence[Changed]) -> Figure:
    def data() -> Iterator[Sequence[Datum]]:
        yield "port", "lines changed", "lines", "percent"
        yield from ((each.name, each.lines, each.total, each.percent) for each in ports)

    return Figure(caption, partial(_draw_ports, ports), data)
