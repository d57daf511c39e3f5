"""Whether the sensors' figures can be believed."""

from collections.abc import Iterator
from itertools import pairwise

from compartbench.analysis.checks import some_of
from compartbench.analysis.model import Analysis
from compartbench.analysis.thermal import GAP, points, span_of, watched
from compartbench.results.model import Caution, Record


def _has_gap(record: Record) -> bool:
    for quantity in ("temperature", "frequency"):
        if times := [time for time, _ in points(record, quantity)]:
            edges = [min(times[0], 0), *times, max(times[-1], span_of(record))]
            if any(later - earlier > GAP for earlier, later in pairwise(edges)):
                return True
    return False


def check(analysis: Analysis) -> Iterator[Caution]:
    metered = [cell for cell in analysis.cells if (cell.metric, cell.unit) == ("energy", "J")]
    if faint := [analysis.name(cell) for cell in metered if cell.quartiles[0] <= 0]:
        yield Caution(
            code="load-not-above-idle",
            message=f"The meter often shows no more power under load than at rest, for "
            f"{some_of(faint)}. It is too coarse or on another supply, or its log is not aligned.",
        )
    if broken := [record.experiment for record in watched(analysis) if _has_gap(record)]:
        yield Caution(
            code="sensor-gap",
            message=f"Temperature or frequency has gaps in {len(broken)} samples of "
            f"{some_of(broken)}: a sensor did not answer, or the machine was too busy to ask.",
        )
