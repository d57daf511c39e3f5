"""The summary that a run prints."""

from collections.abc import Iterator, Sequence

from compartbench.analysis.error_table import compare_by_error
from compartbench.analysis.model import Analysis, Cell
from compartbench.report import containment_summary, phrases
from compartbench.report.console import console_for, print_blocks, print_message
from compartbench.report.cost_lines import cost_lines
from compartbench.report.document import Block, Bullets, Paragraph, Table, Toned
from compartbench.report.error_table.blocks import for_terminal
from compartbench.report.sections.library_walls import cost_tables
from compartbench.report.sections.same_work import assurances
from compartbench.report.sections.stacks import layer_tables
from compartbench.report.skipped import by_reason
from compartbench.units import show

# With more headline figures than this, their tables are left to the page.
MOST_TABLES = 3
# Up to this many of one experiment still fit side by side.
MOST_COLUMNS = 5


def _table(analysis: Analysis, group: Sequence[Cell]) -> Table:
    rows: list[list[str | Toned]] = []
    for cell in group:
        each = cell.versus_baseline
        figures = (show(cell.median, cell.unit), phrases.ratio(each), phrases.interval(each))
        # The lines above give the bound of an unsure figure.
        verdict = phrases.verdict_on(cell)
        verdict = Toned(verdict.text.partition(" (")[0], verdict.tone)
        schedule = cell.schedule if each else "-"
        rows.append([analysis.titled(cell.mechanism), str(cell.n), *figures, verdict, schedule])
    columns = ["Mechanism", "n", "Median", "Ratio", "95% interval", "Verdict", "Schedule"]
    return Table(analysis.name(group[0]), columns, rows, numeric=(1, 2, 3, 4))


def _medians(analysis: Analysis, groups: Sequence[Sequence[Cell]]) -> Table:
    rows = [
        [analysis.name(first), show(first.median, first.unit)]
        for first, *_ in groups
        if first.mechanism == analysis.baseline
    ]
    return Table("", ["Figure", f"Median under {analysis.baseline}"], rows, numeric=(1,))


def _side_by_side(analysis: Analysis, groups: Sequence[Sequence[Cell]]) -> Table:
    columns = [{cell.mechanism: show(cell.median, cell.unit) for cell in group} for group in groups]
    rows = [
        [analysis.titled(name), *(column.get(name, "-") for column in columns)]
        for name in analysis.mechanisms
        if any(name in column for column in columns)
    ]
    names = [group[0].metric.replace("_", " ") for group in groups]
    caption = f"{groups[0][0].experiment}: medians"
    return Table(caption, ["Mechanism", *names], rows, numeric=range(1, len(names) + 1))


def _costs(analysis: Analysis) -> Iterator[Block]:
    groups = [group for group in analysis.figures.values() if analysis.is_headline(group[0])]
    if lines := cost_lines(analysis):
        yield Paragraph(f"What each costs, beside {analysis.baseline}:")
        yield Bullets(lines)
        yield Paragraph("")
    if len(groups) <= MOST_TABLES:
        yield from (_table(analysis, group) for group in groups)
    elif len(groups) <= MOST_COLUMNS and len({group[0].figure[:2] for group in groups}) == 1:
        yield _side_by_side(analysis, groups)
    elif not lines:
        yield _medians(analysis, groups)


def print_warnings(analysis: Analysis) -> None:
    console = console_for(errors=True)
    lines = [f"skipped {what}: {why}" for why, what in by_reason(analysis.manifest.skipped).items()]
    lines += [
        f"denied: {d.experiment} {d.metric} under {d.mechanism}: {d.reason}"
        for d in analysis.denials
    ]
    lines += [f"warning ({each.code}): {each.message}" for each in analysis.warnings]
    errors = {(p.mechanism, p.evidence): p.probe for p in analysis.probes if p.outcome == "error"}
    lines += [f"probe error ({probe} under {name}): {why}" for (name, why), probe in errors.items()]
    for line in dict.fromkeys(lines):
        print_message(console, line)


def print_summary(analysis: Analysis) -> None:
    if table := compare_by_error([analysis]):
        print_blocks(for_terminal(table))
        print_blocks(containment_summary.answer(analysis) if analysis.required else ())
        print_warnings(analysis)
        return
    answer, costs = containment_summary.answer(analysis), _costs(analysis)
    # With nothing required there is no one choice, and the costs are the first answer.
    print_blocks([*answer, *costs] if analysis.required else [*costs, *answer])
    print_blocks(cost_tables(analysis))
    print_blocks([*layer_tables(analysis, most=1), *map(Paragraph, assurances(analysis))])
    print_blocks(containment_summary.evidence(analysis))
    print_warnings(analysis)
