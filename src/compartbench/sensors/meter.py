"""Reads an external power meter's CSV log."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import groupby, pairwise
from pathlib import Path
from statistics import fmean

from compartbench.errors import InputError
from compartbench.sensors.power import PowerLog
from compartbench.sensors.stamps import StampError, is_stamp, readings_of
from compartbench.tables import Column, CsvTable, key, read_table

_TIME = ("timestamp", "datetime", "time", "unixtime", "epoch", "elapsed", "elapsedtime", "t")
_SECONDS = {"": 1, "s": 1, "sec": 1, "seconds": 1, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "min": 60}
_WATTS = {"w": 1, "watt": 1, "watts": 1, "mw": 1e-3, "uw": 1e-6, "kw": 1e3}
_JOULES = {"j": 1, "joules": 1, "mj": 1e-3, "uj": 1e-6, "kj": 1e3, "ws": 1}
_JOULES |= {"wh": 3600, "mwh": 3.6, "kwh": 3.6e6}
_VOLTS = {"v": 1, "volts": 1, "mv": 1e-3}
_AMPERES = {"a": 1, "amps": 1, "ma": 1e-3, "ua": 1e-6}
_QUANTITIES: dict[str, tuple[tuple[str, ...], dict[str, float]]] = {
    "time": ((*_TIME, "seconds", "date"), _SECONDS),
    "power": (("power", "activepower", "p", ""), _WATTS),
    "energy": (("energy", "totalenergy", "e", ""), _JOULES),
    "voltage": (("voltage", "vbus", "u", ""), _VOLTS),
    "current": (("current", "ibus", "i", ""), _AMPERES),
}
# Seconds beyond this are a date: no logger has run since 2001.
_IS_A_DATE = 1e9
_SUMMARIES = ("total", "sum", "mean", "average")
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
Span = tuple[float, float]


def _find(columns: Sequence[Column], quantity: str) -> list[tuple[Column, str]]:
    """The columns of the best name, each with its unit: `Power (mW)`, `power_mw` or `Watts`."""
    names, units = _QUANTITIES[quantity]
    for name in names:
        found = [
            (column, column.unit.replace(" ", "") or suffix)
            for column in columns
            if column.name.startswith(name)
            and ((suffix := column.name.removeprefix(name)) in units or (name and not suffix))
        ]
        if found:
            return found
    return []


def _is_header(columns: Sequence[Column]) -> bool:
    has = {quantity for quantity in _QUANTITIES if _find(columns, quantity)}
    return "time" in has and len(has) > 1


def _column(table: CsvTable, quantity: str) -> tuple[Column, str] | None:
    found = _find(table.columns, quantity)
    if len(found) > 1:
        headings = " and ".join(f"'{column.heading[:40]}'" for column, _ in found[:2])
        raise InputError(f"{table.path}: both {headings} could be the {quantity}; keep only one")
    return found[0] if found else None


def _numbers(table: CsvTable, quantity: str) -> list[float | None] | None:
    found = _column(table, quantity)
    if not found:
        return None
    numbers = table.numbers(found[0], _QUANTITIES[quantity][1], unit=found[1])
    if all(number is None for number in numbers):
        raise InputError(f"{table.path}: the column '{found[0].heading[:40]}' is empty")
    for row, number in enumerate(numbers):
        if number is not None and not 0 <= number < 1e20:
            raise table.error(row, found[0], f"{table.cell(row, found[0])[:40]} is no {quantity}")
    return numbers


def _values(table: CsvTable) -> tuple[list[float | None], bool]:
    """Watts if the log has them, since its count of energy is usually coarser."""
    if watts := _numbers(table, "power"):
        return watts, False
    if (volts := _numbers(table, "voltage")) and (amperes := _numbers(table, "current")):
        pairs = zip(volts, amperes, strict=True)
        return [None if u is None or i is None else u * i for u, i in pairs], False
    if joules := _numbers(table, "energy"):
        return joules, True
    raise InputError(f"{table.path}: it needs a column of power, of energy, or voltage and current")


def _shown(span: Span) -> str:
    return " to ".join(f"{datetime.fromtimestamp(min(t, 2e11)):%Y-%m-%d %H:%M:%S}" for t in span)


def _ways_to_read_times(table: CsvTable, run: Span, began: float | None) -> list[list[float]]:
    column = _find(table.columns, "time")[0][0]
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
        numbers = _numbers(table, "time") or []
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


def read_meter_log(path: Path, run: Span, began: float | None = None, ahead: float = 0) -> PowerLog:
    """The log on the clock of the run, which lasted from `run[0]` to `run[1]`, as Unix times.

    `began` is when the first reading was taken. `ahead` is how far the log's clock was ahead.
    """
    expected = "a column of time, and one such as 'Power (W)' or 'Energy (Wh)'"
    table = read_table(path, _is_header, expected, skip=lambda cells: key(cells[0]) in _SUMMARIES)
    values, is_counter = _values(table)
    ways = [[each - ahead for each in way] for way in _ways_to_read_times(table, run, began)]
    times = min(ways, key=lambda way: max(min(way) - run[1], run[0] - max(way)))
    if max(times) < run[0] or min(times) > run[1]:
        raise InputError(
            f"{path}: it covers {_shown((max(min(times), 0), max(max(times), 0)))}, and the run "
            f"{_shown(run)}. If the meter's clock or time zone differs, give --ahead or --began"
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
    return PowerLog([t for t, _ in groups], [fmean(rows) for _, rows in groups], is_counter)
