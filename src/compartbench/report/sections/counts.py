"""What was counted in a separate, untimed pass."""

from compartbench.analysis.checks.caveats import caveats_of
from compartbench.analysis.model import Analysis
from compartbench.report.document import Block, Heading, Paragraph, Table

ORDER = 45
_ESTIMATED = (
    "Crossings are an estimate: half of the switches between compartments. CheriBSD counts a tail "
    "call's entry but no return, and a call through a wrapped function pointer even within one "
    "compartment."
)


def blocks(analysis: Analysis) -> list[Block]:
    cells = [cell for cell in analysis.manifest.cells if cell.counts]
    names = list(dict.fromkeys(name for cell in cells for name in cell.counts))
    rows = [
        [
            f"{cell.experiment} {analysis.show_params(cell.experiment, cell.params)}".strip(),
            analysis.titled(cell.mechanism),
            *(f"{cell.counts[name]:,.2f}" if name in cell.counts else "" for name in names),
        ]
        for cell in cells
    ]
    caption = "Counted in a pass of their own, so no timed sample paid for the counting."
    numeric = range(2, 2 + len(names))
    table = Table(caption, ["Experiment", "Mechanism", *names], rows, numeric)
    notes = [_ESTIMATED] if any(name.startswith("crossings") for name in names) else []
    notes += caveats_of(analysis, (cell.mechanism for cell in cells))
    return [Heading("Counts"), table, *(Paragraph(n, "muted") for n in notes)] if cells else []
