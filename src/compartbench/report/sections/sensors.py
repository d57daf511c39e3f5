"""Energy, temperature and frequency."""

from collections.abc import Iterator, Sequence
from functools import partial
from statistics import fmean
from typing import TYPE_CHECKING

from compartbench.analysis.model import Analysis
from compartbench.analysis.thermal import Point, burn_of, points, span_of, watched, with_gaps
from compartbench.experiments.topics import topics_of
from compartbench.report import phrases
from compartbench.report.canvas import COLOURS, GREY, as_label, new_canvas
from compartbench.report.document import Block, Figure, Heading, Paragraph, Table, Toned
from compartbench.results.model import Record, params_key
from compartbench.sensors.thermometer import OUTSIDE
from compartbench.units import show, show_seconds

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

ORDER = 60
MOST_BURNS = 12
_AXES = {
    "temperature": ("Temperature (°C)", 1.0),
    OUTSIDE: ("From outside (°C)", 1.0),
    "frequency": ("Frequency (GHz)", 1e9),
}
Line = tuple[str, dict[str, list[Point]]]


def _case(analysis: Analysis, record: Record) -> str:
    params = analysis.show_params(record.experiment, record.params)
    return f"{record.experiment} ({params})" if params else record.experiment


def _energy(analysis: Analysis) -> Iterator[Block]:
    medians = {(*cell.figure, cell.mechanism): cell.median for cell in analysis.cells}
    rows: list[list[str | Toned]] = []
    for whole in (each for each in analysis.cells if (each.metric, each.unit) == ("energy", "J")):
        cell = analysis.beside(whole, metric="operation_energy") or whole
        powers = [(*cell.figure[:2], name, cell.mechanism) for name in ("idle_power", "load_power")]
        rows.append(
            [
                analysis.name(whole).replace(" energy", "", 1),
                analysis.titled(cell.mechanism),
                *(show(medians.get(key), "W") for key in powers),
                show(cell.median, "J"),
                phrases.ratio(cell.versus_baseline),
                phrases.verdict(cell.versus_baseline),
            ]
        )
    if rows:
        caption = "Medians of power, and of the energy of one operation or iteration, less idle"
        columns = ["Case", "Mechanism", "Idle", "Load", "Energy", "Ratio", "Verdict"]
        yield Table(caption, columns, rows, range(2, 6))


def _draw(lines: Sequence[Line], since: str, load: float = 0) -> "Canvas":
    shown = [quantity for quantity in _AXES if any(series[quantity] for _, series in lines)]
    canvas = new_canvas(0.6 + 2 * len(shown))
    panels = canvas.subplots(len(shown), sharex=True, squeeze=False)[:, 0]
    for axes, quantity in zip(panels, shown, strict=True):
        title, size = _AXES[quantity]
        for index, (name, series) in enumerate(lines):
            broken = with_gaps(series[quantity], quantity)
            times, values = [t / 1e9 for t, _ in broken], [v / size for _, v in broken]
            style = ("-", "--")[index // len(COLOURS) % 2]
            colour, label = COLOURS[index % len(COLOURS)], as_label(name)
            axes.plot(times, values, style, marker=".", markersize=2, color=colour, label=label)
        if load:
            axes.axvspan(0, load / 1e9, color=GREY, alpha=0.12, linewidth=0)
        axes.set_ylabel(title)
        axes.grid(True)
    panels[-1].set_xlabel(f"Seconds since {since}")
    if load:
        canvas.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
    return canvas


def _degrees(value: float | None) -> str:
    return "absent" if value is None else f"{value:.1f} °C"


def _burns(analysis: Analysis, records: Sequence[Record]) -> Iterator[Block]:
    rows, lines = [], []
    for record in records[:MOST_BURNS]:
        name = f"{_case(analysis, record)}, {analysis.titled(record.mechanism)}"
        lines.append((name, {quantity: points(record, quantity) for quantity in _AXES}))
        for thermometer, title in (("temperature", name), (OUTSIDE, f"{name}, from outside")):
            if not (burn := burn_of(record, thermometer)):
                continue
            recovery = f"not within {show_seconds(burn.watched_for / 1e9)}"
            if burn.recovery is not None:
                recovery = show(burn.recovery, "ns")
            heated = recovery if burn.peak > burn.before else "it did not heat"
            rows.append([title, _degrees(burn.before), _degrees(burn.peak), heated])
    if rows:
        caption = "The first burn of each cell. It has recovered when a tenth of the rise is left"
        yield Table(caption, ["Case", "At rest", "Peak", "Recovery"], rows, (1, 2))
    if lines:
        caption = "Burn and recovery. The load is shaded, and a line breaks where readings lack."
        yield Figure(caption, partial(_draw, lines, "the load began", span_of(records[0])))


def _thermal(analysis: Analysis) -> Iterator[Block]:
    timeline: dict[str, list[Point]] = {quantity: [] for quantity in _AXES}
    cells: dict[tuple[str, str, str], tuple[Record, list[float], list[float]]] = {}
    origin = None
    for record in watched(analysis):
        origin = origin or record.markers.get("rest", record.markers["start"])
        for quantity, series in timeline.items():
            series += points(record, quantity, origin)
        key = (record.experiment, params_key(record.params), record.mechanism)
        _, degrees, hertz = cells.setdefault(key, (record, [], []))
        degrees += [value for _, value in points(record, "temperature")]
        hertz += [f for time, f in points(record, "frequency") if 0 <= time <= span_of(record)]
    if not any(timeline.values()):
        return
    no_frequency = "no reading in its span" if timeline["frequency"] else "absent"
    order = list(dict.fromkeys((*cell.figure[:2], cell.mechanism) for cell in analysis.cells))
    ordered = [cells[key] for key in order if key in cells]
    rows = [
        [
            _case(analysis, record),
            analysis.titled(record.mechanism),
            _degrees(max(degrees, default=None)),
            show(fmean(hertz), "Hz") if hertz else no_frequency,
        ]
        for record, degrees, hertz in ordered
    ]
    columns = ["Case", "Mechanism", "Peak temperature", "Mean frequency"]
    yield Table("The processor in each cell", columns, rows, (2, 3), folded=len(rows) > 12)
    whole: Line = ("", {quantity: sorted(series) for quantity, series in timeline.items()})
    caption = "The processor over the whole run. The line breaks where readings lack."
    yield Figure(caption, partial(_draw, [whole], "the first trial"))
    firsts = [first for first, _, _ in ordered]
    burns = [each for each in firsts if "heating" in topics_of(analysis.manifest, each.experiment)]
    yield from _burns(analysis, burns)


def blocks(analysis: Analysis) -> Iterator[Block]:
    absent = [Paragraph(w.message, "muted") for w in analysis.warnings if w.code == "sensor-absent"]
    if content := [*absent, *_energy(analysis), *_thermal(analysis)]:
        yield Heading("Sensors")
        yield from content
