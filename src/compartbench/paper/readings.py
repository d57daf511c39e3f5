"""The readings of meters and thermometers during one sample, for a take along them."""

from collections.abc import Iterator
from functools import lru_cache

from compartbench.analysis.model import Analysis
from compartbench.analysis.thermal import Point, burn_of, points, with_gaps
from compartbench.paper.selecting import NotMeasured, Selection, fits, only
from compartbench.results.model import Record
from compartbench.units import show_seconds


@lru_cache(maxsize=8)
def _with_readings(analysis: Analysis, experiment: str) -> list[Record]:
    """The first such record of each cell."""
    records: Iterator[Record] = (r for each in analysis.run.rounds() for r in each.records)
    read = [r for r in records if r.experiment == experiment and r.readings]
    return list({record.key: record for record in reversed(read)}.values())


def record_of(selection: Selection) -> Record | None:
    take = selection.take
    records = [
        record
        for record in _with_readings(selection.analysis, take.experiment)
        if record.mechanism == selection.source.mechanism
        and fits(selection.analysis, take, record.params)
        and any(take.metric in reading for reading in record.readings)
    ]
    return only(records) if records else None


def curve_of(record: Record, quantity: str, scale: float) -> list[Point]:
    """By seconds since the work began. A gap holds a NaN."""
    broken = with_gaps(points(record, quantity), quantity)
    return [(time / 1e9, value * scale) for time, value in broken]


def recovery_of(record: Record, thermometer: str) -> float:
    """In nanoseconds."""
    burn = burn_of(record, thermometer)
    if not burn or burn.peak <= burn.before:
        raise NotMeasured("the thermometer showed no heating")
    if burn.recovery is None:
        raise NotMeasured(f"it had not recovered after {show_seconds(burn.watched_for / 1e9)}")
    return burn.recovery
