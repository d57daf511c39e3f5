"""What the CSV logs of all outside sensors share: finding columns, and placing rows in time."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import groupby, pairwise
from pathlib import Path
from statistics import fmean

from compartbench.errors import InputError
from compartbench.sensors.stamps import StampError, is_stamp, readings_of
from compartbench.tables import Column, CsvTable, key, read_table

# Seconds beyond this are a date: no logger has run since 2001.
_IS_A_DATE = 1e9
_SUMMARIES = ("total", "sum", "mean", "average")
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
Span = tuple[float, float]


@dataclass(frozen=True)
class Quantity:
    name: str
    # What its column may be called, the likeliest first; and the factor of each unit.
    headings: Sequence[str]
    units: Mapping[str, float]

    def columns(self, columns: Sequence[Column]) -> list[tuple[Column, str]]:
        """Those of the best name, each with its unit: `Power (mW)`, `power_mw` or `Watts`."""
        for name in self.headings:
            found = [
                (column, column.unit.replace(" ", "") or suffix)
                for column in columns
                if column.name.startswith(name)
                and (
                    (suffix := column.name.removeprefix(name)) in self.units
                    or (name and not suffix)
                )
            ]
            if found:
                return found
        return []

    def numbers(self, table: CsvTable) -> list[float | None] | None:
        """None if the table has no such column."""
        if not (found := self.columns(table.columns)):
            return None
        if len(found) > 1:
            both = " and ".join(f"'{column.heading[:40]}'" for column, _ in found[:2])
            raise InputError(f"{table.path}: both {both} could be the {self.name}; keep only one")
        column, unit = found[0]
        numbers = table.numbers(column, self.units, unit=unit)
        if all(number is None for number in numbers):
            raise InputError(f"{table.path}: the column '{column.heading[:40]}' is empty")
        for row, number in enumerate(numbers):
            if number is not None and not 0 <= number < 1e20:
                raise table.error(row, column, f"{table.cell(row, column)[:40]} is no {self.name}")
        return numbers


TIME = Quantity(
    "time",
    (
        *("timestamp", "datetime", "time", "unixtime", "epoch", "elapsed", "elapsedtime", "t"),
        *("seconds", "date"),
    ),
    {"": 1, "s": 1, "sec": 1, "seconds": 1, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "min": 60},
)


def read_log(path: Path, is_header: Callable[[Sequence[Column]], bool], example: str) -> CsvTable:
    expected = f"a column of time, and one such as {example}"
    return read_table(path, is_header, expected, skip=lambda cells: key(cells[0]) in _SUMMARIES)


def _shown(span: Span) -> str:
    return " to ".join(f"{datetime.fromtimestamp(min(t, 2e11)):%Y-%m-%d %H:%M:%S}" for t in span)


def _ways_to_read_times(table: CsvTable, run: Span, began: float | None) -> list[list[float]]:
    column = TIME.columns(table.columns)[0][0]
    texts = table.texts(column)
    if is_stamp(texts[0]):
        day = table.find("date", "day")
        if day and day is not column and len(texts[0]) < len("2025-03-01 14:05"):
            texts = [f"{day} {clock}" for day, clock in zip(table.texts(day), texts, strict=True)]
        try:
            ways = list(readings_of(texts, run[0]))
        except StampError as error:
            raise table.error(error.row, column, str(error)) from None
    else:
        numbers = TIME.numbers(table) or []
        if None in numbers:
            raise table.error(numbers.index(None), column, "it has no time")
        seconds = [number or 0.0 for number in numbers]
        today = (datetime.fromtimestamp(run[0]) - _SPREADSHEET_EPOCH).days
        if (
            not column.unit
            and all(abs(days - today) < 400 for days in seconds)
            and max(seconds) - min(seconds) < 7
        ):
            # A spreadsheet has saved its dates as a count of days.
            seconds = [round((_SPREADSHEET_EPOCH + timedelta(d)).timestamp(), 2) for d in seconds]
        if min(seconds) < _IS_A_DATE and began is None:
            raise InputError(
                f"{table.path}: its times count from the start of the log. Say when its first "
                "reading was taken, with --began"
            )
        # Unix time may be in seconds, or in thousandths, millionths or billionths of one.
        ways = [
            [each / 1000**power for each in seconds] for power in range(4 if began is None else 1)
        ]
    if began is None:
        return ways
    first = min(ways[0])
    return [[began + each - first for each in ways[0]]]


def in_time(
    table: CsvTable, values: Sequence[float | None], run: Span, began: float | None, ahead: float
) -> tuple[list[float], list[float]]:
    """Rising Unix times on the clock of the run, and the value at each. `values` has one a row.

    `began` is when the first reading was taken. `ahead` is how far the log's clock was ahead.
    """
    path = table.path
    ways = [[each - ahead for each in way] for way in _ways_to_read_times(table, run, began)]
    times = min(ways, key=lambda way: max(min(way) - run[1], run[0] - max(way)))
    if max(times) < run[0] or min(times) > run[1]:
        raise InputError(
            f"{path}: it covers {_shown((max(min(times), 0), max(max(times), 0)))}, and the run "
            f"{_shown(run)}. If the logger's clock or time zone differs, give --ahead or --began"
        )
    direction = 1 if times[-1] >= times[0] else -1
    for row, (earlier, later) in enumerate(pairwise(times), 1):
        if (later - earlier) * direction < 0:
            raise table.error(row, None, "its time is out of order; was the clock set back?")
    read = [(t, value) for t, value in zip(times, values, strict=True) if value is not None]
    # A logger that reads faster than its stamps can tell gives several rows one time.
    groups = [(t, [v for _, v in rows]) for t, rows in groupby(read[::direction], lambda r: r[0])]
    if len(groups) < 2:
        raise InputError(f"{path}: it has fewer than two readings at different times")
    return [t for t, _ in groups], [fmean(rows) for _, rows in groups]
