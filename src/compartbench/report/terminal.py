"""The summary that a run prints."""

from collections.abc import Iterator, Sequence

from compartbench.analysis.model import Analysis, Cell
from compartbench.report import containment_summary, phrases
from compartbench.report.console import console_for, print_blocks, print_message, print_table
from compartbench.report.document import Paragraph, Table, Toned
from compartbench.report.sections.same_work import assurances
from compartbench.report.sections.stacks import layer_tables
from compartbench.report.skipped import by_reason
from compartbench.units import show


def _in_full(analysis: Analysis, group: Sequence[Cell]) -> Table:
    rows: list[list[str | Toned]] = []
    for cell in group:
        each = cell.versus_baseline
        figures = (show(cell.median, cell.unit), phrases.ratio(each), phrases.interval(each))
        rows.append(
            [analysis.titled(cell.mechanism), str(cell.n), *figures, phrases.verdict_on(cell)]
        )
    columns = ["Mechanism", "n", "Median", "Ratio", "95% interval", "Verdict"]
    return Table(analysis.name(group[0]), columns, rows, numeric=(1, 2, 3, 4))


def _in_brief(analysis: Analysis, groups: Sequence[Sequence[Cell]]) -> Table:
    def entry(cell: Cell | None) -> str | Toned:
        if cell and cell.same_work is False:
            return phrases.OTHER_WORK
        if not cell or not (each := cell.versus_baseline):
            return show(cell.median, cell.unit) if cell else "-"
        return Toned(f"{phrases.ratio(each)} {each.verdict or ''}", phrases.verdict(each).tone)

    columns = [{cell.mechanism: cell for cell in group} for group in groups]
    rows = [
        [analysis.titled(name), *(entry(column.get(name)) for column in columns)]
        for name in analysis.mechanisms
        if any(name in column for column in columns)
    ]
    return Table("", ["Mechanism", *(analysis.name(group[0]) for group in groups)], rows)


def _tables(analysis: Analysis, width: int) -> Iterator[Table]:
    groups = [group for group in analysis.figures.values() if analysis.is_headline(group[0])]
    if len(groups) <= 3:
        yield from (_in_full(analysis, group) for group in groups)
    else:
        across = max(1, min(6, (width - 24) // 17))
        yield from (
            _in_brief(analysis, groups[i : i + across]) for i in range(0, len(groups), across)
        )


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
    console = console_for()
    print_blocks(containment_summary.answer(analysis))
    for table in _tables(analysis, console.width):
        print_table(console, table)
    print_blocks([*layer_tables(analysis, most=1), *map(Paragraph, assurances(analysis))])
    print_blocks(containment_summary.evidence(analysis))
    print_warnings(analysis)
