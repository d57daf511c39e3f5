"""The rows of a fill of replicas, measured or imported."""

from typing import NamedTuple

from compartbench.results.model import Record


class Row(NamedTuple):
    replicas: int
    # In bytes, on the whole machine.
    used: float
    # In nanoseconds since the fill began. An imported file may lack it.
    elapsed: float | None


def fill_rows(record: Record) -> list[Row]:
    """The moment at which each count was first reached, which leaves out the hold and the wipe."""
    rows: dict[int, Row] = {}
    for point in record.series:
        if (count := int(point.get("started", 0))) and "used" in point:
            rows.setdefault(count, Row(count, point["used"], point.get("elapsed")))
    return list(rows.values())
