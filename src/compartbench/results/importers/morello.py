"""Reads the memory, CPU, pipe and capacity files of Schuch and Molina-Jimenez's Morello study."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from compartbench.errors import InputError
from compartbench.results.importers.model import UNNAMED, Imported, Sample
from compartbench.results.model import Caution, ExperimentInfo, MetricInfo, Params
from compartbench.tables import Column, CsvTable, key, plain, read_table

NANOSECONDS = {
    spelling: factor
    for spellings, factor in (
        ("ns nsec nanoseconds", 1.0),
        ("us usec microseconds", 1e3),
        ("ms msec milliseconds", 1e6),
        ("s sec seconds", 1e9),
    )
    for spelling in spellings.split()
}
# The study's programs divide by 1,024 and write "MB".
_BYTES = {"b": 1.0, "bytes": 1.0} | {
    letter + suffix: 1024.0**power
    for power, letter in enumerate("kmg", 1)
    for suffix in ("b", "ib")
}
_FAILED = "allocation failed"
_FOOTER = re.compile(r"total\sexecution\stime", re.IGNORECASE)
_TRIAL = ("trial num", "trial number", "trial", "test number", "test num", "test")
_LARGEST = 2.0**63
_WRITE = ("write time", "write", "writing time")
_READ = ("read time", "read", "reading time")
_REPLICAS = ("number of processes", "processes", "number of replicas", "replicas", "num processes")
_USED = ("memory used", "used memory", "memory usage", "memory")
_ELAPSED = ("time elapsed", "elapsed time", "elapsed", "time")


@dataclass(frozen=True)
class FileLayout:
    """A file with one trial a row. Columns are given by their spellings."""

    experiment: str
    param: str
    param_column: Sequence[str]
    metrics: Mapping[str, tuple[Sequence[str], MetricInfo]]


def _time(description: str, moves: str | None = None, headline: bool = True) -> MetricInfo:
    return MetricInfo(unit="ns", description=description, moves=moves, headline=headline)


_LAYOUTS = (
    FileLayout(
        "memory",
        "size",
        ("block size",),
        {
            "allocate": (
                ("allocation time", "allocate time", "alloc time", "malloc time", "allocate"),
                _time("malloc of one block", headline=False),
            ),
            "write": (_WRITE, _time("writing one block", "size")),
            "read": (_READ, _time("reading one block", "size")),
            "free": (
                ("free time", "release time", "free"),
                _time("free of one block", headline=False),
            ),
        },
    ),
    FileLayout(
        "pipe",
        "size",
        ("message size",),
        {
            "write": (_WRITE, _time("writing a message", "size")),
            "read": (_READ, _time("reading a message, with the wait for its writer", "size")),
            "total": (("total time", "total"), _time("writing and reading a message")),
        },
    ),
    FileLayout(
        "cpu",
        "kind",
        ("operation", "test type", "operation type"),
        {"time": (("cpu time", "execution time", "time"), _time("the whole loop"))},
    ),
)


def _has(columns: Sequence[Column], spellings: Sequence[str]) -> bool:
    return not {column.name for column in columns}.isdisjoint(map(key, spellings))


def _layout_of(columns: Sequence[Column]) -> FileLayout | None:
    for layout in _LAYOUTS:
        timed = any(_has(columns, spellings) for spellings, _ in layout.metrics.values())
        if timed and _has(columns, layout.param_column):
            return layout
    return None


def is_header(columns: Sequence[Column]) -> bool:
    return bool(_layout_of(columns)) or (_has(columns, _REPLICAS) and _has(columns, _USED))


def _amounts(
    table: CsvTable, column: Column, units: Mapping[str, float] | None, unit: str | None = None
) -> list[float | None]:
    amounts = table.numbers(column, units, unit=unit, absent=[_FAILED])
    for row, amount in enumerate(amounts):
        if amount is not None and not 0 <= amount < _LARGEST:
            raise table.error(row, column, "is negative" if amount < 0 else "is too large")
    # Converting the unit leaves noise in the last binary digits.
    return [amount and float(f"{amount:.15g}") for amount in amounts]


def _whole(table: CsvTable, column: Column, units: Mapping[str, float] | None) -> list[int]:
    amounts = _amounts(table, column, units)
    for row, amount in enumerate(amounts):
        if amount is None or not amount.is_integer():
            raise table.error(row, column, "needs a whole number" + (" of bytes" if units else ""))
    return [int(amount or 0) for amount in amounts]


def _params(table: CsvTable, layout: FileLayout) -> list[Params]:
    column = table.need(*layout.param_column)
    if layout.param == "size":
        return [{"size": size} for size in _whole(table, column, _BYTES)]
    names = [plain(text).rstrip(".") for text in table.texts(column)]
    for row, name in enumerate(names):
        if not (0 < len(name) <= 80 and name.isprintable()):
            raise table.error(row, column, "needs a name of 1 to 80 printable characters")
    return [{layout.param: name} for name in names]


def _resolution(times: Sequence[float | None]) -> float:
    """The power of ten, in nanoseconds, to which the file's times were rounded."""
    divisor = math.gcd(*(round(time) for time in times if time))
    step = 1
    while divisor and divisor % (step * 10) == 0:
        step *= 10
    return float(step)


def _gaps(table: CsvTable, column: Column, values: Sequence[float | None]) -> list[Caution]:
    lines = [table.lines[row] for row, value in enumerate(values) if value is None]
    message = (
        f"{table.path.name}: '{column.heading}' has no value in {len(lines)} of {len(values)} rows"
    )
    if not lines:
        return []
    return [Caution(code="missing-values", message=f"{message}, from line {lines[0]}.")]


def _trials(table: CsvTable, layout: FileLayout, unit: str | None) -> Imported:
    # A spreadsheet's row of totals or means would otherwise pass for a trial.
    if trial := table.find(*_TRIAL):
        _whole(table, trial, None)
    times, warnings = {}, []
    for metric, (spellings, _) in layout.metrics.items():
        if column := table.find(*spellings):
            times[metric] = _amounts(table, column, NANOSECONDS, unit)
            warnings += _gaps(table, column, times[metric])
        else:
            message = f"{table.path.name} has no column '{spellings[0]}'."
            warnings.append(Caution(code="missing-values", message=message))
    step = _resolution([time for column_times in times.values() for time in column_times])
    records = []
    for row, params in enumerate(_params(table, layout)):
        values = {name: time for name in times if (time := times[name][row]) is not None}
        record = Sample(experiment=layout.experiment, params=params, mechanism=UNNAMED)
        says_failed = _FAILED in map(str.lower, table.rows[row])
        if says_failed or not values:
            cause = _FAILED if says_failed else "no value"
            record.status = "failed"
            record.detail = f"{table.path.name}, line {table.lines[row]}: {cause}"
        else:
            record.values, record.clock_step = values, step
        records.append(record)
    experiment = ExperimentInfo(
        description=f"The Morello study's {layout.experiment} experiment.",
        param_types={layout.param: "size" if layout.param == "size" else "choice"},
        metrics={metric: layout.metrics[metric][1] for metric in times},
    )
    experiments = {layout.experiment: experiment}
    return Imported(layout.experiment, experiments, records, warnings=warnings, fixed_unit=False)


def _capacity(table: CsvTable, unit: str | None) -> Imported:
    replicas, used, elapsed = table.need(*_REPLICAS), table.need(*_USED), table.find(*_ELAPSED)
    columns: dict[str, Sequence[float | None]] = {
        "started": _whole(table, replicas, None),
        "used": _amounts(table, used, _BYTES),
    }
    warnings = _gaps(table, used, columns["used"])
    if elapsed:
        columns["elapsed"] = _amounts(table, elapsed, NANOSECONDS, unit)
        warnings += _gaps(table, elapsed, columns["elapsed"])
    else:
        message = f"{table.path.name} has no column '{_ELAPSED[0]}'."
        warnings.append(Caution(code="missing-values", message=message))
    series = [
        {name: value for name, value in zip(columns, row, strict=True) if value is not None}
        for row in zip(*columns.values(), strict=True)
    ]
    series.sort(key=lambda point: point["started"])
    known = [point for point in series if "used" in point]
    if not known:
        raise InputError(f"{table.path}: the column '{used.heading}' has no values")
    first, peak = known[0], max(known, key=lambda point: point["used"])
    values = {
        "replicas": series[-1]["started"],
        "peak_used": peak["used"],
        "replicas_at_peak": peak["started"],
    }
    if peak["started"] > first["started"]:
        values["per_replica"] = (peak["used"] - first["used"]) / (
            peak["started"] - first["started"]
        )
    metrics = {
        "replicas": MetricInfo(
            unit="count", better="higher", description="replicas started, alive or not"
        ),
        "peak_used": MetricInfo(unit="B", description="the machine's memory in use, at its peak"),
        "replicas_at_peak": MetricInfo(
            unit="count", better="higher", description="replicas started when memory peaked"
        ),
        "per_replica": MetricInfo(unit="B", description="memory for each replica, up to the peak"),
    }
    experiment = ExperimentInfo(
        description="The Morello study's capacity experiment.", metrics=metrics
    )
    record = Sample(
        experiment="capacity", params={}, mechanism=UNNAMED, values=values, series=series
    )
    experiments = {"capacity": experiment}
    return Imported("capacity", experiments, [record], warnings=warnings, fixed_unit=False)


def read(path: Path, text: str, unit: str | None) -> Imported:
    """`unit` replaces the unit of time that the headings give."""
    table = read_table(
        path,
        is_header,
        "the Morello study's columns",
        text=text,
        skip=lambda cells: bool(_FOOTER.match("".join(cells))),
    )
    layout = _layout_of(table.columns)
    return _trials(table, layout, unit) if layout else _capacity(table, unit)
