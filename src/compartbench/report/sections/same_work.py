"""Whether the user's command did the same work under each mechanism, and what mends it."""

from collections.abc import Iterator

from compartbench.analysis.model import Analysis
from compartbench.report import phrases
from compartbench.report.document import Block, Bullets, Code, Heading, Paragraph
from compartbench.results.model import PlannedCell

ORDER = 12


def _compared(analysis: Analysis) -> list[PlannedCell]:
    """One cell for each mechanism: one that differs, if any does."""
    cells: dict[str, PlannedCell] = {}
    alike = {analysis.baseline, *(n for n, info in analysis.mechanisms.items() if info.is_control)}
    for cell in analysis.manifest.cells:
        if cell.mechanism not in alike and (cell.differences or cell.mechanism not in cells):
            cells[cell.mechanism] = cell
    return list(cells.values())


def assurances(analysis: Analysis) -> list[str]:
    """What can be said of the mechanisms under which nothing was seen to differ."""
    cells, lines = _compared(analysis), []
    if same := [cell.mechanism for cell in cells if cell.same_work]:
        lines.append(f"The same work as under {analysis.baseline}: {phrases.listing(same)}.")
    for reason in dict.fromkeys(cell.not_compared for cell in cells if cell.not_compared):
        names = phrases.listing([cell.mechanism for cell in cells if cell.not_compared == reason])
        lines.append(f"Under {names} the same work is not proven: {reason}.")
    for cell in (cell for cell in cells if cell.other_surroundings):
        lines.append(f"Under {cell.mechanism}: {'; '.join(cell.other_surroundings)}.")
    return lines


def blocks(analysis: Analysis) -> Iterator[Block]:
    differing = [cell for cell in _compared(analysis) if cell.differences]
    lines = assurances(analysis)
    if differing or lines:
        yield Heading("The same work")
    for cell in differing:
        text = f"Under {cell.mechanism} the command did other work, so it has no ratio:"
        yield Paragraph(text, "unsure")
        yield Bullets([each.what[0].upper() + each.what[1:] + "." for each in cell.differences])
        if remedies := dict.fromkeys(each.remedy for each in cell.differences if each.remedy):
            yield Paragraph("To mend it, add:")
            yield Code(" ".join(remedies))
    yield from map(Paragraph, lines)
