"""Reads our own raw CSV, which has one value a row."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from sys import intern
from typing import Literal, NamedTuple, get_args

from pydantic import TypeAdapter, ValidationError

from compartbench.definitions import describe
from compartbench.errors import unknown
from compartbench.results.importers.model import Imported, Sample
from compartbench.results.model import (
    Caution,
    ExperimentInfo,
    MechanismInfo,
    MetricInfo,
    Params,
    Record,
)
from compartbench.tables import Column, CsvTable, from_spreadsheet_text, plain, read_table


class Row(NamedTuple):
    """The columns, in order. `point` numbers the points of a series, and is empty otherwise."""

    run: str
    round: str
    node: str
    experiment: str
    params: str
    mechanism: str
    role: str
    parent: str
    labels: str
    status: str
    point: str
    metric: str
    value: str
    unit: str
    better: str


# Far above any real measurement, and low enough for sums of squares.
LARGEST_VALUE = 1e100
_NEEDED = ("round", "experiment", "params", "mechanism", "metric", "value", "unit")
_KEYWORDS = {
    "status": get_args(Record.model_fields["status"].annotation),
    "role": ("", "baseline", "control"),
    "better": ("", "lower", "higher"),
}
_RATE = re.compile(r"(/ ?|per )(s|sec|second|min|minute)$|^([rqtf]|io|[kmg]?b)ps$", re.IGNORECASE)
_PARAMS: TypeAdapter[Params] = TypeAdapter(Params, config={"allow_inf_nan": False})


def is_header(columns: Sequence[Column]) -> bool:
    return {"mechanism", "metric", "value"} <= {column.name for column in columns}


def _column(table: CsvTable, name: str) -> list[str]:
    column = table.need(name) if name in _NEEDED else table.find(name)
    texts = table.texts(column) if column else [""] * len(table.rows)
    meanings = {text: from_spreadsheet_text(text) for text in set(texts)}
    if keywords := _KEYWORDS.get(name):
        meanings = {text: plain(text) or keywords[0] for text in meanings}
    for row, text in enumerate(texts):
        if keywords and meanings[text] not in keywords:
            raise table.error(row, column, unknown(name, text, keywords))
        if not text and name in ("round", "experiment", "mechanism"):
            raise table.error(row, column, "is empty")
    return [meanings[text] for text in texts]


class _Reader:
    def __init__(self, table: CsvTable) -> None:
        self.columns = {name: _column(table, name) for name in Row._fields}
        runs = set(self.columns["run"])
        self.several_runs = len(runs) > 1
        # Runs of one mechanism each can be compared only with each other.
        sides = set(zip(self.columns["run"], self.columns["mechanism"], strict=True))
        self.own_baselines = self.several_runs and len(sides) > len(runs)
        self.experiments: dict[str, ExperimentInfo] = {}
        self.mechanisms: dict[str, MechanismInfo] = {}
        self.baselines: set[str] = set()
        self.records: dict[tuple[str, ...], Sample] = {}
        self.points: dict[tuple[tuple[str, ...], str], dict[str, float]] = {}
        self.params = cache(lambda text: _PARAMS.validate_json(text or "{}"))

    def _mechanism(self, row: Row) -> str:
        # Samples from two runs are never pooled.
        prefix = f"{row.run}/" if self.several_runs else ""
        name = prefix + row.mechanism.removeprefix(prefix)
        if name not in self.mechanisms:
            self.mechanisms[name] = MechanismInfo(
                name=name,
                part=row.run if self.own_baselines else "",
                parent=prefix + row.parent.removeprefix(prefix) if row.parent else None,
                is_control=row.role == "control",
                labels=[label.strip() for label in row.labels.split("|") if label.strip()],
            )
        if row.role == "baseline":
            self.baselines.add(name)
        return name

    def baselines_first(self) -> list[MechanismInfo]:
        """A run that marks no baseline takes the file's first by name, if it has that one."""

        def bare(mechanism: MechanismInfo) -> str:
            return mechanism.name.removeprefix(f"{mechanism.part}/")

        ordered = sorted(self.mechanisms.values(), key=lambda m: m.name not in self.baselines)
        first = bare(ordered[0])
        return sorted(ordered, key=lambda m: (m.name not in self.baselines, bare(m) != first))

    def _metric(self, row: Row) -> None:
        metrics = self.experiments[row.experiment].metrics
        rises = row.better == "higher" if row.better else _RATE.search(row.unit)
        better: Literal["lower", "higher"] = "higher" if rises else "lower"
        if row.metric not in metrics:
            metrics[row.metric] = MetricInfo(unit=row.unit, better=better)
        known = metrics[row.metric]
        if (known.unit, known.better) != (row.unit, better):
            raise ValueError(
                f"{row.metric} is in '{row.unit}' and {better} is better, but on an earlier line "
                f"it is in '{known.unit}' and {known.better} is better"
            )

    def add(self, row: Row, value: float | None) -> None:
        mechanism = self._mechanism(row)
        place = (row.round, row.experiment, row.params, mechanism)
        if place not in self.records:
            params = self.params(row.params)
            if any(isinstance(v, int) and abs(v) > LARGEST_VALUE for v in params.values()):
                raise ValueError(f"a parameter is over the limit of {LARGEST_VALUE:g}")
            origin = row.run and intern(f"the run {row.run!r}")
            self.records[place] = Sample(
                row.experiment, params, mechanism, row.status, origin=origin
            )
            if row.experiment not in self.experiments:
                sizes = {"size": "size"} if isinstance(params.get("size"), int) else {}
                self.experiments[row.experiment] = ExperimentInfo(metrics={}, param_types=sizes)
        record = self.records[place]
        if record.status != row.status:
            raise ValueError(f"an earlier line gives this sample the status '{record.status}'")
        if record.status != "ok":
            return
        if value is None:
            return
        if not row.metric:
            raise ValueError("a sample needs a metric")
        if abs(value) > LARGEST_VALUE:
            raise ValueError(f"the value {value:g} is over the limit of {LARGEST_VALUE:g}")
        if 0 < abs(value) < 1 / LARGEST_VALUE:
            raise ValueError(f"the value {value:g} is under the limit of {1 / LARGEST_VALUE:g}")
        values = record.values
        if row.point:
            if (place, row.point) not in self.points:
                record.series.append(self.points.setdefault((place, row.point), {}))
            values = self.points[place, row.point]
        else:
            self._metric(row)
        if row.metric in values:
            raise ValueError(f"round {row.round} has a second {row.metric} for {mechanism}")
        values[row.metric] = value


def _look_alikes(path: Path, columns: dict[str, list[str]]) -> Iterator[Caution]:
    """Names are the user's own, so these stay apart, though one may be a slip."""
    for column in ("run", "experiment", "mechanism", "metric"):
        first: dict[str, str] = {}
        for name in dict.fromkeys(columns[column]):
            if (other := first.setdefault(plain(name).rstrip("."), name)) != name:
                message = f"{path.name}: the {column}s '{other}' and '{name}' are kept apart."
                yield Caution(code="similar-names", message=message)


def params_text(params: Params) -> str:
    return json.dumps(params, ensure_ascii=False)


def read(path: Path, text: str) -> Imported:
    table = read_table(path, is_header, "the raw CSV's columns", text=text, unit_row=False)
    reader = _Reader(table)
    values = table.numbers(table.need("value"))
    for index, cells in enumerate(zip(*reader.columns.values(), strict=True)):
        try:
            reader.add(Row(*cells), values[index])
        except ValidationError as error:
            raise table.error(index, table.need("params"), describe(error)) from None
        except ValueError as error:
            raise table.error(index, None, str(error)) from None
    records, warnings = list(reader.records.values()), list(_look_alikes(path, reader.columns))
    statuses = zip(table.lines, reader.columns["status"], values, strict=True)
    if gaps := [line for line, status, value in statuses if status == "ok" and value is None]:
        message = f"{path.name} has no value in {len(gaps):,} of its rows, from line {gaps[0]}."
        warnings.append(Caution(code="missing-values", message=message))
    if reader.several_runs and not reader.own_baselines:
        message = (
            f"{path.name} holds several runs of one mechanism each. They are compared with the "
            "first, so a ratio includes any difference between their machines."
        )
        warnings.append(Caution(code="several-runs", message=message))
    return Imported("raw CSV", reader.experiments, records, reader.baselines_first(), warnings)
