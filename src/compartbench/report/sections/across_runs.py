"""Runs side by side. Machines differ, so only ratios are shown, and no sample is pooled."""

from collections.abc import Iterator, Sequence

from compartbench.analysis.model import Analysis, Cell
from compartbench.report import phrases
from compartbench.report.document import Block, Heading, Paragraph, Table, Toned
from compartbench.results.run import short_names

ORDER = 5


def _about(analysis: Analysis, name: str) -> list[str]:
    manifest = analysis.manifest
    facts = {fact.name: fact.value for fact in manifest.facts}
    machine = filter(None, [manifest.target, *map(facts.get, ("Processor", "System"))])
    kinds = [manifest.provenance, *manifest.labels]
    if manifest.quick:
        kinds.append("quick")
    return [
        name,
        ", ".join(kinds),
        manifest.created[:10],
        ", ".join(machine) or "-",
        analysis.baseline or "-",
    ]


def _row(analysis: Analysis, run: str, cell: Cell) -> list[str | Toned]:
    comparison = cell.versus_baseline
    return [
        run,
        analysis.titled(cell.mechanism),
        analysis.baseline,
        phrases.ratio(comparison),
        phrases.interval(comparison),
        phrases.verdict(comparison),
    ]


def _shared(named: Sequence[tuple[Analysis, str]]) -> Iterator[list[str | Toned]]:
    figures: dict[tuple[str, str, str], list[tuple[Analysis, str, Cell]]] = {}
    for analysis, run in named:
        for cell in analysis.cells:
            if cell.versus_baseline and not analysis.mechanisms[cell.mechanism].is_control:
                figures.setdefault(cell.figure, []).append((analysis, run, cell))
    for members in figures.values():
        headline = any(analysis.is_headline(cell) for analysis, _, cell in members)
        if headline and len({run for _, run, _ in members}) > 1:
            analysis, _, first = members[0]
            params = analysis.show_params(first.experiment, first.params, every=True)
            name = f"{first.experiment} {first.metric.replace('_', ' ')}"
            if params:
                name += f" ({params})"
            for member in sorted(members, key=lambda member: member[2].mechanism):
                yield [name, *_row(*member)]


def joined(analyses: Sequence[Analysis]) -> Iterator[Block]:
    if len(analyses) < 2:
        return
    named = list(zip(analyses, short_names([each.run for each in analyses]), strict=True))
    yield Heading("Across runs")
    columns = ["Run", "Kind", "Date", "Machine", "Baseline"]
    yield Table("The runs in this report", columns, [_about(*each) for each in named])
    yield Paragraph(
        "Samples from different runs are never pooled, and their times are never compared. Each "
        "ratio is to the baseline of its own run, on its own machine."
    )
    if rows := list(_shared(named)):
        columns = ["Figure", "Run", "Mechanism", "Baseline", "Ratio", "95% interval", "Verdict"]
        yield Table("Figures that several runs have", columns, rows, numeric=(4, 5))
