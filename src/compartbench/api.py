"""The Python interface, which docs/api.md describes. All else in the package is private."""

from collections.abc import Mapping, Sequence
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import polars as pl

from compartbench.analysis.gather import gather
from compartbench.analysis.model import Analysis
from compartbench.analysis.summary import analyse
from compartbench.errors import InputError, MeasurementError
from compartbench.report.decision_records import capability_records, decision_record
from compartbench.report.records import cell_record
from compartbench.results.run import open_run
from compartbench.runner.shortfalls import shortfalls
from compartbench.runner.stages import run_study
from compartbench.study.options import Options
from compartbench.study.plan import make_plan
from compartbench.units import split_commas

Location = str | PathLike[str]
Value = str | int | float

_CELL: dict[str, Any] = {
    **dict.fromkeys(("experiment", "metric", "unit", "mechanism"), pl.String),
    "labels": pl.List(pl.String),
}
_SUMMARY = _CELL | {
    "baseline": pl.String,
    "n": pl.Int64,
    **dict.fromkeys(("mean", "sd", "median", "ratio", "ratio_low", "ratio_high"), pl.Float64),
    "verdict": pl.String,
}
_SAMPLE = {"round": pl.Int64, "value": pl.Float64}
_PROBE = dict.fromkeys(("probe", "mechanism", "outcome", "evidence"), pl.String)
_CAPABILITY: dict[str, Any] = {
    **dict.fromkeys(("capability", "mechanism", "outcome"), pl.String),
    **dict.fromkeys(("open_routes", "contained_routes", "untried_routes"), pl.List(pl.String)),
}


def _listed(given: Value | PathLike[str] | Sequence[Value | PathLike[str]]) -> list[str]:
    """A string may hold several items, as on the command line. A path is one."""
    items = [given] if isinstance(given, str | int | float | PathLike) else given
    listed: list[str] = []
    for item in items:
        listed += [fspath(item)] if isinstance(item, PathLike) else split_commas(str(item))
    return listed


def run(
    study: Location | None = None,
    *,
    out: Location,
    mechanisms: str | Sequence[Location] = (),
    experiments: str | Sequence[Location] = (),
    probes: str | Sequence[Location] = (),
    require: str | Sequence[str] = (),
    isolate: str | Sequence[Location] = (),
    wrap: Mapping[str, str] | None = None,
    params: Mapping[str, Value | Sequence[Value]] | None = None,
    command: Sequence[Location] = (),
    input: Location | None = None,
    prepare: str | None = None,
    expect_exit: int | None = None,
    shell: bool = False,
    serve: str | None = None,
    profile: Location | None = None,
    target: str | None = None,
    rounds: int | None = None,
    budget: str | None = None,
    seed: int | None = None,
    schedule: str | None = None,
    quick: bool = False,
    resume: bool = False,
) -> Path:
    """Measures a study into the folder `out`, as `compartbench run` does, and gives that folder.

    Raises InputError for bad arguments, and MeasurementError if anything that was asked for
    failed. What was measured is then still in `out`.
    """
    if isinstance(command, str):
        if not shell:
            raise InputError("command is a list of words, such as ['gzip', '-k', 'file']")
        command = [command]
    chosen = Options(
        study=fspath(study) if study else None,
        mechanisms=_listed(mechanisms),
        experiments=_listed(experiments),
        probes=_listed(probes),
        require=_listed(require),
        isolate=_listed(isolate),
        wrap=wrap or {},
        params={name: _listed(values) for name, values in (params or {}).items()},
        command=[fspath(word) if isinstance(word, PathLike) else str(word) for word in command],
        profile=fspath(profile) if profile else None,
        input=fspath(input) if input else None,
        prepare=prepare,
        expect_exit=expect_exit,
        shell=shell,
        serve=serve,
        target=target,
        rounds=rounds,
        budget=budget,
        seed=seed,
        schedule=schedule,
        quick=quick,
    ).to_study()
    named = sorted(make_plan(chosen).named)
    measured = run_study(chosen, Path(out), resuming=resume)
    if problems := shortfalls(measured, named):
        raise MeasurementError(f"{'; '.join(problems)}. The report on {measured.folder} says why.")
    return measured.folder


def _frame(records: Sequence[dict[str, Any]], schema: Mapping[str, Any]) -> pl.DataFrame:
    """After the first column comes one for each parameter, null where it does not apply."""
    frame = pl.DataFrame({name: [each[name] for each in records] for name in schema}, schema)
    names = dict.fromkeys(name for each in records for name in each["params"])
    for place, name in enumerate(names, 1):
        column = f"param_{name}" if name in _SUMMARY | _SAMPLE | _PROBE else name
        values = [each["params"].get(name) for each in records]
        frame.insert_column(place, pl.Series(column, values, strict=False))
    return frame


def load(folder: Location) -> pl.DataFrame:
    """Every sample of a run: one row for each round, cell and metric."""
    analysis = Analysis(open_run(Path(folder)))
    gather(analysis)
    cells = _frame([cell_record(analysis, cell) for cell in analysis.cells], _CELL)
    samples = [
        pl.DataFrame({"round": cell.rounds, "value": cell.values}, _SAMPLE)
        for cell in analysis.cells
    ]
    owners = [index for index, cell in enumerate(analysis.cells) for _ in range(cell.n)]
    return cells[owners].hstack(pl.concat([pl.DataFrame(schema=_SAMPLE), *samples]))


def load_summary(folder: Location, baseline: str | None = None) -> pl.DataFrame:
    """The report's figures: one row for each cell and metric, with its ratio and verdict."""
    analyses = [analyse(run, baseline=baseline) for run in open_run(Path(folder)).parts()]
    records = [cell_record(analysis, cell) for analysis in analyses for cell in analysis.cells]
    for record in records:
        record["ratio_low"], record["ratio_high"] = record["ratio_ci"] or (None, None)
    return _frame(records, _SUMMARY)


def load_probes(folder: Location) -> pl.DataFrame:
    """One row for each probe and mechanism, with its outcome and evidence."""
    return _frame([probe.model_dump() for probe in open_run(Path(folder)).probes()], _PROBE)


def load_capabilities(folder: Location) -> pl.DataFrame:
    """One row for each capability and mechanism, with its outcome and its open routes."""
    stored = open_run(Path(folder))
    records = capability_records(Analysis(stored, probes=stored.probes()))
    columns = {name: [each[name] for each in records] for name in _CAPABILITY}
    return pl.DataFrame(columns, _CAPABILITY)


def load_decision(folder: Location, require: str | Sequence[str] = ()) -> dict[str, Any]:
    """The report's `decision`, for `require` or else for what the run required."""
    return decision_record(analyse(open_run(Path(folder)), require=_listed(require)))
