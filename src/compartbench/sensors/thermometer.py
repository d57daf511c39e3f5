"""Reads the CSV log of a thermometer outside the target, and adds it to a run."""

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from compartbench.errors import InputError
from compartbench.results.model import Fact, Record
from compartbench.results.run import Run
from compartbench.sensors.joining import alignment, records_of, write_copy
from compartbench.sensors.logs import TIME, Span, in_time, read_log
from compartbench.tables import Column, CsvTable, key

OUTSIDE = "outside"
FACT = "Outside thermometer"
# The marker that says how far the target's clock was ahead of the controller's.
AHEAD = "thermometer_ahead"
# In °C. Beyond these a reading is a sensor's code for a fault, or in another unit.
COLDEST, HOTTEST = -60, 200
# That are stored of one sample: a quarter of an hour, at ten a second.
MOST_READINGS = 9000
# The zero of each scale in its own degrees, and the size of a degree.
_SCALES = {"c": (0, 1), "f": (32, 5 / 9), "k": (273.15, 1), "mc": (0, 1e-3)}
_UNIT = r"(m)?(?:deg(?:rees?)?|o)?(?:(c)(?:elsius)?|(f)(?:ahrenheit)?|(k)(?:elvin)?)"


def _scale(unit: str) -> str | None:
    """Its key in _SCALES. `key` has taken away any degree sign."""
    found = re.fullmatch(_UNIT, key(unit))
    letters = "".join(filter(None, found.groups())) if found else ""
    return letters if letters in _SCALES else None


def _unit_of(column: Column) -> str:
    """`Chip (°C)`, `Chip °C`, `temp_c` or `Celsius`."""
    last_word = re.split(r"[\s_/]", column.heading[-40:])[-1]
    return column.unit or (last_word if _scale(last_word) else "")


def _temperatures(columns: Sequence[Column]) -> list[Column]:
    return [each for each in columns if "temp" in each.name or _scale(_unit_of(each))]


def _others(columns: Sequence[Column]) -> list[Column]:
    """`T (°C)` is no time."""
    temperatures = _temperatures(columns)
    return [each for each in columns if each not in temperatures]


def _is_header(columns: Sequence[Column]) -> bool:
    return bool(_temperatures(columns) and TIME.columns(_others(columns)))


def _chosen(table: CsvTable, wanted: str | None) -> Column:
    every = _temperatures(table.columns)
    found = [c for c in every if wanted is None or key(wanted) in (c.name, key(c.heading))]
    if len(found) != 1:
        headings = ", ".join(f"'{column.heading[:40]}'" for column in every[:20])
        raise InputError(f"{table.path}: name one of its temperatures with --column: {headings}")
    return found[0]


def _celsius(table: CsvTable, column: Column) -> list[float | None]:
    """A cell's own unit comes before the heading's."""
    texts = [
        re.fullmatch(r"(.*[\d.])\s*([a-zA-Z°º℃℉ ]*)", text[:80]) for text in table.texts(column)
    ]
    bare = [[found[1] if found else table.cell(row, column)] for row, found in enumerate(texts)]
    # With the other cells, which may show what the decimal mark is.
    rows = [[*cell, *row] for cell, row in zip(bare, table.rows, strict=True)]
    numbers = replace(table, rows=rows).numbers(replace(column, index=0), absent=("ol", "----"))
    degrees: list[float | None] = [None] * len(numbers)
    for row, (number, found) in enumerate(zip(numbers, texts, strict=True)):
        if number is None:
            continue
        shown = f"'{table.cell(row, column)[:40]}'"
        if not (scale := _scale((found[2] if found else "") or _unit_of(column))):
            raise table.error(row, column, f"{shown} needs its unit: °C, °F or K")
        zero, size = _SCALES[scale]
        degrees[row] = celsius = (number - zero) * size
        if not COLDEST <= celsius <= HOTTEST:
            raise table.error(row, column, f"{shown} is not between {COLDEST} and {HOTTEST} °C")
    return degrees


def read_thermometer_log(
    path: Path, run: Span, began: float | None = None, ahead: float = 0, column: str | None = None
) -> tuple[list[float], list[float]]:
    """Times on the clock of the run, and °C at each. See `in_time`."""
    table = read_log(path, _is_header, "'Temperature (°C)'")
    degrees = _celsius(table, _chosen(table, column))
    return in_time(replace(table, columns=_others(table.columns)), degrees, run, began, ahead)


def _span_of(record: Record) -> Span:
    """From its rest to the end of its program, as Unix times on the controller's clock."""
    markers = record.markers
    end = max(markers["stop"], markers["launch"] + (record.wall or 0))
    return (markers["rest"] - markers[AHEAD]) / 1e9, (end - markers[AHEAD]) / 1e9


def _is_marked(record: Record) -> bool:
    return record.markers.keys() >= {"rest", "launch", "start", "stop", AHEAD}


def add_thermometer_log(
    run: Run, log: Path, folder: Path, began: str | None, ahead: str, column: str | None
) -> tuple[int, int]:
    """Copies a run, with the log. Returns how many samples got readings, and how many there are."""
    if any(fact.name == FACT for fact in run.manifest.facts):
        raise InputError(f"{run.folder} has an outside thermometer's log already")
    spans = [_span_of(record) for record in records_of(run) if _is_marked(record)]
    if not spans:
        advice = f"run with --measure thermal={OUTSIDE}"
        raise InputError(f"{run.folder} has no markers for a thermometer: {advice}")
    whole = (min(spans)[0], max(spans)[1])
    times, degrees = read_thermometer_log(log, whole, *alignment(began, ahead, whole[0]), column)

    def within(span: Span) -> range:
        first, end = bisect_left(times, span[0]), bisect_right(times, span[1])
        return range(first, end, math.ceil((end - first) / MOST_READINGS) or 1)

    def add(record: Record) -> None:
        if _is_marked(record):
            start = (record.markers["start"] - record.markers[AHEAD]) / 1e9
            record.readings += [
                {"time": (times[index] - start) * 1e9, OUTSIDE: degrees[index]}
                for index in within(_span_of(record))
            ]

    if not (covered := sum(bool(within(span)) for span in spans)):
        raise InputError(f"{log} has no reading during any sample of the run")
    manifest = run.manifest.model_copy(deep=True)
    manifest.facts.append(Fact(name=FACT, value=log.name, command="compartbench temperature"))
    write_copy(run, manifest, folder, add)
    return covered, len(spans)
