"""What was counted in a separate, untimed pass."""

from compartbench.analysis.model import Analysis
from compartbench.report.document import Block, Heading, Table

ORDER = 45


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
    return [Heading("Counts"), table] if cells else []
