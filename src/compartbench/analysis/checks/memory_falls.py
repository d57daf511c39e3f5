"""Memory that falls while the count of replicas rises."""

from collections.abc import Iterator
from statistics import median

from compartbench.analysis.model import Analysis
from compartbench.results.model import Caution, Record

# The replicas' own memory is preferred to the whole machine's.
MEASURES = ("pss", "rss", "used")
# A fall counts when it exceeds both this share of the rise before it, and this size.
SHARE = 0.05
SIZE = 16 << 20
LAST_POINTS = 5
MIB = 1 << 20


def _curve(record: Record) -> list[tuple[float, float]]:
    """Memory when each count was first reached, which leaves out the teardown."""
    measure = next((m for m in MEASURES if any(m in point for point in record.series)), "")
    curve: dict[float, float] = {}
    for point in record.series:
        if "started" in point and measure in point:
            curve.setdefault(point["started"], point[measure])
    return sorted(curve.items())


def check(analysis: Analysis) -> Iterator[Caution]:
    for record in analysis.series:
        curve = _curve(record)
        count, peak = max(curve, key=lambda point: point[1], default=(0, 0))
        later = [memory for started, memory in curve if started > count][-LAST_POINTS:]
        if later and peak - median(later) > max(SHARE * (peak - curve[0][1]), SIZE):
            yield Caution(
                code="memory-falls",
                message=f"Under {record.mechanism}, memory peaks at {peak / MIB:,.2f} MiB with "
                f"{count:,.0f} replicas, and falls to {later[-1] / MIB:,.2f} MiB with "
                f"{curve[-1][0]:,.0f}. Replicas may have died or been swapped out, so the count "
                "after the peak is no measure of capacity.",
            )
