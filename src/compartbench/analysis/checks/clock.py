"""Timings that are too short for the clock that took them."""

from collections.abc import Iterator

import numpy as np

from compartbench.analysis.checks import some_of
from compartbench.analysis.model import Analysis, Cell
from compartbench.results.model import Caution

FEWEST_TICKS = 10


def _tick(cell: Cell) -> float:
    """An imported file does not name its clock, but all its values are multiples of the step."""
    if cell.clock:
        return cell.clock
    whole = np.round(cell.values)
    countable = cell.n >= 5 and whole.max() < 2**53 and np.allclose(whole, cell.values, 0, 1e-3)
    step = int(np.gcd.reduce(whole.astype(np.int64))) if countable else 0
    return float(10 ** (len(str(step)) - len(str(step).rstrip("0")))) if step else 0


def _is_timed(analysis: Analysis, cell: Cell) -> bool:
    """A side figure that was no span of its own, such as a deviation, may be small."""
    is_import = analysis.manifest.provenance != "measured"
    return cell.unit == "ns" and bool(cell.span or is_import or analysis.is_headline(cell))


def check(analysis: Analysis) -> Iterator[Caution]:
    coarse = [
        f"{analysis.name(cell)} under {cell.mechanism}"
        for cell in analysis.cells
        if _is_timed(analysis, cell) and (cell.span or cell.median) < FEWEST_TICKS * _tick(cell)
    ]
    if coarse:
        message = (
            f"Timings at the clock's resolution, under {FEWEST_TICKS} of its steps or readings"
        )
        yield Caution(code="clock-resolution", message=f"{message}: {some_of(coarse)}.")
