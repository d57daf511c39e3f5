"""For each experiment: its tables, lines by size and box plots."""

from collections.abc import Iterator, Sequence
from functools import partial

from compartbench.analysis.checks.caveats import caveats_of
from compartbench.analysis.model import Analysis, Cell
from compartbench.analysis.statistics import Comparison
from compartbench.report import phrases
from compartbench.report.document import Block, Bullets, Figure, Heading, Paragraph, Table, Toned
from compartbench.report.plots import MOST_PANELS, bars, boxes, largest_effects, lines
from compartbench.units import scale_for, show, three_digits

ORDER = 40
_COMPARISON = ("Ratio", "95% interval", "Verdict", "Schedule", "Wilcoxon p")
_WORDS = ("Case", "Mechanism", "Parent", "Metric", "Verdict", "Schedule")


def _compared(comparison: Comparison | None, verdict: Toned | None = None) -> list[str | Toned]:
    p = comparison.wilcoxon if comparison else None
    wilcoxon = "-" if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"
    return [
        phrases.ratio(comparison),
        phrases.interval(comparison),
        verdict or phrases.verdict(comparison),
        phrases.schedule(comparison),
        wilcoxon,
    ]


def _row(analysis: Analysis, cell: Cell) -> list[str | Toned]:
    name, size = scale_for(cell.median, cell.unit)
    low, _, high = (three_digits(value / size) for value in cell.quartiles)
    return [
        analysis.titled(cell.mechanism),
        show(cell.median, cell.unit),
        *_compared(cell.versus_baseline, phrases.verdict_on(cell)),
        f"{cell.n:,}",
        show(cell.mean, cell.unit),
        show(cell.sd, cell.unit),
        f"{low} to {high} {name}".strip(),
        str(cell.outliers),
    ]


def _table(
    analysis: Analysis,
    caption: str,
    columns: Sequence[str],
    rows: Sequence[tuple[Cell, list[str | Toned]]],
    folded: bool,
) -> Table:
    """Puts the parameters in front, where they differ."""
    cases = [analysis.show_params(cell.experiment, cell.params) for cell, _ in rows]
    lead = int(any(cases))
    body = [[case, *row][1 - lead :] for case, (_, row) in zip(cases, rows, strict=True)]
    headings = ["Case", *columns][1 - lead :]
    numeric = [index for index, name in enumerate(headings) if name not in _WORDS]
    return Table(caption, headings, body, numeric, folded)


def _tables(analysis: Analysis, name: str, cells: Sequence[Cell]) -> Iterator[Block]:
    columns = ["Mechanism", "Median", *_COMPARISON, "n", "Mean", "SD", "Quartiles", "Outliers"]
    for metric, info in analysis.manifest.experiments[name].metrics.items():
        if own := [cell for cell in cells if cell.metric == metric]:
            about = f": {info.description}" if info.description else ""
            caption = f"{name} {metric.replace('_', ' ')}{about} ({info.better} is better)"
            rows = [(cell, _row(analysis, cell)) for cell in own]
            yield _table(analysis, caption, columns, rows, not analysis.is_headline(own[0]))
    steps = [
        (cell, [cell.metric, analysis.titled(cell.mechanism), step.against, *_compared(step)])
        for cell in cells
        if (step := cell.versus_parent) and step.against != analysis.baseline
    ]
    if steps:
        caption = f"{name}: each step's own cost, against the mechanism that it builds on"
        yield _table(
            analysis,
            caption,
            ["Metric", "Mechanism", "Parent", *_COMPARISON],
            steps,
            len(steps) > 12,
        )
    denied: list[list[str | Toned]] = [
        [
            analysis.show_params(name, d.params, every=True),
            d.metric,
            d.mechanism,
            Toned(f"denied: {d.reason}", "unsure"),
        ]
        for d in analysis.denials
        if d.experiment == name
    ]
    if denied:
        yield Table(
            f"{name}: denied, and so not timed", ["Case", "Metric", "Mechanism", "Outcome"], denied
        )


def _why_apart(analysis: Analysis, cells: Sequence[Cell]) -> list[str]:
    mechanisms: dict[str, dict[str, None]] = {}
    for cell in cells:
        if cell.apart_because and cell.schedule == "apart" and analysis.is_headline(cell):
            mechanisms.setdefault(cell.apart_because, {})[cell.mechanism] = None
    return [
        f"Ran apart: {why}."
        if analysis.baseline in names
        else f"Rounds run apart decide for {phrases.listing(list(names))}: {why}."
        for why, names in mechanisms.items()
    ]


def _sweeps(cells: Sequence[Cell]) -> tuple[str, list[list[Cell]]]:
    """The numeric parameter with the most values, and the cells that differ only in it."""
    values: dict[str, set[object]] = {}
    for cell in cells:
        for name, value in cell.params.items():
            if not isinstance(value, str):
                values.setdefault(name, set()).add(value)
    axis = max(values, key=lambda name: len(values[name]), default="")
    sweeps: dict[object, list[Cell]] = {}
    for cell in (cell for cell in cells if axis in cell.params):
        others = frozenset(item for item in cell.params.items() if item[0] != axis)
        sweeps.setdefault((cell.metric, others), []).append(cell)
    return axis, [s for s in sweeps.values() if len({cell.params[axis] for cell in s}) > 1]


def _figures(analysis: Analysis, name: str, cells: Sequence[Cell]) -> Iterator[Block]:
    axis, sweeps = _sweeps(cells)
    if sweeps:
        caption = f"{name} by {axis}: medians with interquartile bands, and their ratios below."
        yield Figure(caption, partial(lines, analysis, axis, sweeps[: MOST_PANELS // 2]))
    groups = [g for key, g in analysis.figures.items() if key[0] == name and not g[0].info.rate_of]
    groups = [group for group in groups if any(cell.n > 1 and cell.values.any() for cell in group)]
    if len(groups) > MOST_PANELS // 2:
        groups = [group for group in groups if analysis.is_headline(group[0])] or groups
    if groups:
        shown, remark = largest_effects(groups)
        caption = f"{name}: medians and quartiles, with outliers as dots.{remark}"
        yield Figure(caption, partial(boxes, analysis, shown))
    # Studies publish means, so imported ones are shown as their authors showed them.
    if groups and not sweeps and not analysis.manifest.paired:
        caption = f"{name}: means, with one standard deviation."
        yield Figure(caption, partial(bars, analysis, largest_effects(groups)[0]))


def blocks(analysis: Analysis) -> Iterator[Block]:
    for name, info in analysis.manifest.experiments.items():
        cells = [cell for cell in analysis.cells if cell.experiment == name]
        if not cells and not any(denial.experiment == name for denial in analysis.denials):
            continue
        yield Heading(f"Experiment: {name}")
        fixed = (
            {k: v for k, v in cells[0].params.items() if all(c.params.get(k) == v for c in cells)}
            if cells
            else {}
        )
        given = analysis.show_params(name, fixed, every=True)
        yield Paragraph(f"{info.description}{f' Parameters: {given}.' if given else ''}".strip())
        if remarks := list(analysis.remarks.get(name, ()))[:12]:
            yield Bullets(remarks)
        yield from _tables(analysis, name, cells)
        billed = (cell.mechanism for cell in cells if cell.info.source == "cpu")
        yield from (Paragraph(text, "unsure") for text in caveats_of(analysis, billed))
        if reasons := _why_apart(analysis, cells):
            yield Paragraph(" ".join(reasons), "muted")
        yield from _figures(analysis, name, cells)
