"""For each wall of `--isolate`: what crossed it, and its predicted cost beside the measured one."""

from collections.abc import Iterator
from dataclasses import dataclass

from compartbench.analysis.model import Analysis, Cell
from compartbench.policy.published import CHERI_CROSSING, CHERI_SOURCE, show_shares
from compartbench.report.document import Block, Bullets, Heading, Paragraph, Table
from compartbench.results.model import PlannedCell
from compartbench.units import show

ORDER = 11


@dataclass(frozen=True)
class WallCost:
    """Each is a share of the baseline's elapsed time."""

    measured: float | None = None
    predicted: float | None = None
    cheri: tuple[float, float] | None = None


def _elapsed(analysis: Analysis, planned: PlannedCell) -> Cell | None:
    cells = analysis.figures.get((*planned.key.point, "wall"), [])
    return next((cell for cell in cells if cell.mechanism == planned.mechanism), None)


def _cost(analysis: Analysis, planned: PlannedCell) -> WallCost:
    cell = _elapsed(analysis, planned)
    base = cell and analysis.beside(cell, mechanism=analysis.baseline)
    if not cell or not base or not base.n or not base.median:
        return WallCost()
    times = [use.predicted for use in planned.libraries if use.crossings]
    low, high = (sum(u.crossings for u in planned.libraries) * ns for ns in CHERI_CROSSING)
    return WallCost(
        cell.versus_baseline.ratio - 1 if cell.versus_baseline else None,
        None if None in times else sum(filter(None, times)) / base.median,
        (low / base.median, high / base.median),
    )


def _walled(analysis: Analysis) -> list[PlannedCell]:
    return [cell for cell in analysis.manifest.cells if cell.libraries]


def wall_records(analysis: Analysis) -> list[dict[str, object]]:
    """For JSON."""
    return [
        {
            **cell.model_dump(include={"experiment", "params", "mechanism", "libraries"}),
            "measured_overhead": (cost := _cost(analysis, cell)).measured,
            "predicted_overhead": cost.predicted,
            "published_cheri_overhead": cost.cheri,
        }
        for cell in _walled(analysis)
    ]


def _added(share: float | None) -> str:
    return "-" if share is None else f"{share:+.1%}" if abs(share) < 1 else f"{share:+,.0%}"


def cost_tables(analysis: Analysis) -> Iterator[Table]:
    rows = []
    counts: dict[tuple[str, str], list[str]] = {}
    for cell in _walled(analysis):
        cost, name = _cost(analysis, cell), analysis.titled(cell.mechanism)
        if cost.cheri:
            rows.append(
                [name, _added(cost.measured), _added(cost.predicted), show_shares(*cost.cheri)]
            )
        for use in cell.libraries:
            case = f"{cell.experiment} {analysis.show_params(cell.experiment, cell.params)}".strip()
            numbers = [f"{use.calls:,}", f"{use.callbacks:,}", show(use.bytes, "B")]
            callers = ", ".join(use.called_by) or "never called"
            counts.setdefault((case, use.library), [use.library, case, *numbers, callers])
    if counts:
        columns = ["Library", "In", "Calls", "Callbacks", "Copied", "Called by"]
        yield Table("What crossed the wall in one run", columns, [*counts.values()], (2, 3, 4))
    if rows:
        columns = ["Mechanism", "Measured", "Predicted", "CHERI (published)"]
        yield Table("Time that the wall adds", columns, rows, numeric=(1, 2, 3))


def blocks(analysis: Analysis) -> list[Block]:
    if not (tables := list(cost_tables(analysis))):
        return []
    notes = [
        "The counts come from the processes that did the work, in an untimed run. Each checked "
        "that its library's process has a filter, and that the real library is not mapped.",
        "Predicted: the counts, times what calls of that average size and spacing cost here. It "
        "can be off by several times: it takes the program to wait for each call, and leaves out "
        "page faults and the scheduler's choices. Trust the measured cost.",
        f"CHERI: the same crossings at {CHERI_SOURCE}. Morello is slower than most machines, and "
        "neither its memory safety nor the library's own calls to other libraries are in this.",
    ]
    limit = "A wall cannot stop a library that returns wrong data, or keeps what it was given."
    return [Heading("Library walls"), *tables, Bullets(notes), Paragraph(limit, "muted")]
