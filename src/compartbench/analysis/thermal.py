"""Temperature and frequency over time, with their gaps."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

from compartbench.analysis.model import Analysis
from compartbench.results.model import READING_INTERVAL, Record
from compartbench.sensors.power import GAP_PERIODS

GAP = 2.5 * READING_INTERVAL
# Recovered means that this share of the rise is left.
RECOVERED = 0.1
Point = tuple[float, float]


def watched(analysis: Analysis) -> Iterator[Record]:
    if "thermal" in analysis.manifest.study.get("measure", ()):
        for each in analysis.run.rounds():
            yield from (
                r for r in each.records if r.readings and {"start", "stop"} <= r.markers.keys()
            )


def points(record: Record, quantity: str, origin: float | None = None) -> list[Point]:
    """Nanoseconds since `origin`, or since the record's own start, each with its value."""
    shift = 0 if origin is None else record.markers["start"] - origin
    return [(r.get("time", 0) + shift, r[quantity]) for r in record.readings if quantity in r]


def span_of(record: Record) -> int:
    return record.markers["stop"] - record.markers["start"]


def with_gaps(series: Sequence[Point], quantity: str = "temperature") -> list[Point]:
    """Puts a NaN into each gap, where a line then breaks."""
    gap = GAP
    if quantity not in ("temperature", "frequency") and len(series) > 1:
        # A meter or an outside thermometer keeps a pace of its own.
        gap = GAP_PERIODS * median(b[0] - a[0] for a, b in pairwise(series))
    broken: list[Point] = []
    for point in series:
        if broken and point[0] - broken[-1][0] > gap:
            broken.append((point[0], math.nan))
        broken.append(point)
    return broken


@dataclass(frozen=True)
class Burn:
    before: float
    peak: float
    # From the end of the load until it is first seen to be cool again.
    recovery: float | None
    watched_for: float


def burn_of(record: Record, thermometer: str = "temperature") -> Burn | None:
    degrees, stop = points(record, thermometer), span_of(record)
    before = [value for time, value in degrees if time <= 0]
    later = [point for point in degrees if point[0] > 0]
    if not before or not later:
        return None
    rest = sum(before) / len(before)
    hottest, peak = max(later, key=lambda point: point[1])
    cool = rest + RECOVERED * (peak - rest)
    cooled = (t - stop for t, value in later if t >= max(stop, hottest) and value <= cool)
    return Burn(rest, peak, next(cooled, None), max(later[-1][0] - stop, 0))
