"""The decision and the capabilities, as short as a terminal needs them."""

from collections.abc import Iterator

from compartbench.analysis.containment import other_probes
from compartbench.analysis.decision import decide
from compartbench.analysis.model import Analysis
from compartbench.report import phrases
from compartbench.report.capability_blocks import TONES, decision_blocks, matrix, open_routes
from compartbench.report.document import Block, Bullets, Paragraph, Table, Toned
from compartbench.results.model import point_label

MOST_COLUMNS = 6
MOST_ROWS = 4
MOST_PROBES_IN_FULL = 40
_LETTERS = {"blocked": "B", "partly": "p", "open": ".", "untested": "?"}
_GAP = Paragraph("")


def _in_letters(table: Table) -> Iterator[Block]:
    """The whole matrix on one screen: a letter for each cell, and a number for each mechanism."""
    numbers = [str(number) for number in range(1, len(table.columns))]
    rows: list[list[str | Toned]] = [
        [name, *(Toned(_LETTERS[str(cell)], TONES[str(cell)]) for cell in cells)]
        for name, *cells in table.rows
    ]
    key = ", ".join(f"{letter} {outcome}" for outcome, letter in _LETTERS.items())
    yield Table(f"{table.caption} ({key})", [table.columns[0], *numbers], rows)
    named = (f"{number}={name}" for number, name in zip(numbers, table.columns[1:], strict=True))
    yield Bullets([", ".join(named)])


def answer(analysis: Analysis) -> Iterator[Block]:
    cells = analysis.containment
    if not cells and not analysis.required:
        return
    yield from decision_blocks(analysis, decide(analysis))
    yield _GAP
    if not cells:
        return
    table = matrix(analysis, cells)
    is_large = len(table.columns) - 1 > MOST_COLUMNS and len(table.rows) > MOST_ROWS
    yield from _in_letters(table) if is_large else [table]
    named = [each for each in cells if each.capability in analysis.required or not is_large]
    lines = open_routes(named, most=3)
    if is_large:
        lines.append("The report names every route that is left open.")
    if lines:
        yield from (Bullets(lines), _GAP)


def evidence(analysis: Analysis) -> Iterator[Block]:
    """A few probes in full. Of many, only those that the capabilities do not cover."""
    probes = analysis.probes
    if probes and len(probes) <= MOST_PROBES_IN_FULL and not analysis.cells:
        rows = [
            [point_label(p.probe, p.params), p.mechanism, p.outcome, p.evidence] for p in probes
        ]
        yield Table("Probes", ["Probe", "Mechanism", "Outcome", "Evidence"], rows)
        return
    held: dict[str, list[str]] = {}
    for result, outcome in other_probes(analysis.manifest, probes):
        names = held.setdefault(phrases.probe_label(result), [])
        if outcome == "contained":
            names.append(result.mechanism)
    if held:
        rows = [[label, ", ".join(names) or "none"] for label, names in held.items()]
        yield Table("Other probes", ["Probe", "Contained by"], rows)
