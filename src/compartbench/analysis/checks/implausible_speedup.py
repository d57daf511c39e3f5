"""Protection that makes the work several times faster, which suggests that the work differs."""

from collections.abc import Iterator

from compartbench.analysis.checks import some_of
from compartbench.analysis.model import Analysis, Cell
from compartbench.results.model import Caution

SEVERAL = 3


def _speedup(cell: Cell) -> float:
    """0 unless the cell is surely faster than the baseline."""
    comparison = cell.versus_baseline
    if not comparison or not comparison.interval or cell.info.rate_of:
        return 0
    # A standard deviation has a time's unit, but a smaller one is no gain in speed.
    if cell.metric.endswith("_sd"):
        return 0
    low, high = comparison.interval
    if cell.unit == "ns" and cell.info.better == "lower" and high < 1:
        return 1 / comparison.ratio
    return comparison.ratio if cell.unit.endswith("/s") and low > 1 else 0


def check(analysis: Analysis) -> Iterator[Caution]:
    found: dict[tuple[str, str], list[str]] = {}
    for cell in sorted(analysis.cells, key=_speedup, reverse=True):
        if (speedup := _speedup(cell)) >= SEVERAL:
            cases = found.setdefault((cell.mechanism, cell.experiment), [])
            cases.append(f"{analysis.name(cell)}, {speedup:,.1f} times")
    for (mechanism, _), cases in found.items():
        yield Caution(
            code="implausible-speedup",
            message=f"{mechanism} is much faster than {analysis.baseline} at {some_of(cases)}. "
            "Check that both were built alike and do the same work.",
        )
