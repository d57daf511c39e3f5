"""Reads what `hyperfine --export-json` writes. Each command becomes a mechanism."""

import re
import unicodedata
from collections import Counter, defaultdict
from itertools import zip_longest
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, ValidationError

from compartbench.definitions import describe
from compartbench.errors import InputError
from compartbench.results.importers.model import Imported, Sample
from compartbench.results.model import (
    Caution,
    ExperimentInfo,
    MechanismInfo,
    MetricInfo,
    Params,
    Stored,
    params_key,
)

# Its times are those of a whole command, like ours of the same name.
EXPERIMENT = "command"
LONGEST_NAME = 60
_Seconds = Annotated[float, Field(ge=0, lt=1e9, strict=True)]


class _Time(Stored):
    value: _Seconds
    unit: Literal["second"] = "second"


class _Measurement(Stored):
    time_wall_clock: _Time
    exit_code: int | None = 0


class _Parameter(Stored):
    value: str


class _Result(Stored):
    command: str
    times: list[_Seconds] = Field(min_length=1)
    # Null stands for death by a signal.
    exit_codes: list[int | None] | None = None
    parameters: dict[str, str] = Field(default_factory=dict)


class _Export(Stored):
    results: list[_Result] = Field(min_length=1)


class _SecondResult(Stored):
    """As hyperfine 2 writes it: an object for each run."""

    command: str
    measurements: list[_Measurement] = Field(min_length=1)
    parameters: dict[str, _Parameter] = Field(default_factory=dict)

    def as_first(self) -> _Result:
        return _Result(
            command=self.command,
            times=[each.time_wall_clock.value for each in self.measurements],
            exit_codes=[each.exit_code for each in self.measurements],
            parameters={name: each.value for name, each in self.parameters.items()},
        )


class _SecondExport(Stored):
    results: list[_SecondResult] = Field(min_length=1)


class _Version(Stored):
    schema_version: Literal[1, 2] = 1


def _results(path: Path, text: str) -> list[_Result]:
    try:
        if _Version.model_validate_json(text).schema_version == 1:
            return _Export.model_validate_json(text).results
        return [each.as_first() for each in _SecondExport.model_validate_json(text).results]
    except ValidationError as error:
        raise InputError(f"{path}: not hyperfine's --export-json: {describe(error)}") from None


def _as_typed(results: list[_Result]) -> list[str]:
    """The command's words, with `{name}` for each parameter that varies in it."""
    words = []
    for word, *others in zip_longest(*(r.command[:4000].split() for r in results), fillvalue=""):
        for parameter, value in list(results[0].parameters.items())[:8]:
            if value and any(other != word for other in others):
                word = word.replace(value, f"{{{parameter[:20]}}}", 1)
        words.append(word)
    return words


def _names(commands: list[list[str]]) -> list[str]:
    """Commands that are too long to be told apart are named by the words that differ."""

    def name(words: list[str]) -> str:
        text = unicodedata.normalize("NFC", " ".join(words))
        return "".join(filter(str.isprintable, text))[:LONGEST_NAME].strip() or "command"

    names = list(map(name, commands))
    if len(set(names)) < len(names) and any(len(each) > LONGEST_NAME - 2 for each in names):
        shared = set.intersection(*map(set, commands))
        names = [name([w for w in words if w not in shared] or words[:1]) for words in commands]
    if len(set(names)) < len(names):
        names = [f"{each} #{place}" for place, each in enumerate(names, 1)]
    return names


def _records(path: Path, result: _Result, mechanism: str) -> list[Sample]:
    codes = [0] * len(result.times) if result.exit_codes is None else result.exit_codes
    if len(codes) != len(result.times):
        raise InputError(
            f"{path}: '{mechanism}' has {len(result.times)} times, but {len(codes)} exit codes"
        )
    params: Params = {
        name: int(value) if re.fullmatch(r"0|[1-9][0-9]{0,14}", value) else value
        for name, value in result.parameters.items()
    }
    origin = f"the command {result.command!r}"
    return [
        Sample(
            experiment=EXPERIMENT,
            params=params,
            mechanism=mechanism,
            status="ok" if code == 0 else "failed",
            values={"wall": seconds * 1e9} if code == 0 else {},
            detail="" if code == 0 else f"exit status {code}" if code else "ended by a signal",
            origin=origin,
        )
        for seconds, code in zip(result.times, codes, strict=True)
    ]


def read(path: Path, text: str) -> Imported:
    # Hyperfine runs all its commands, in order, for each choice of the parameters.
    places: Counter[str] = Counter()
    commands = defaultdict(list)
    for result in _results(path, text):
        commands[places[params_key(result.parameters)]].append(result)
        places[params_key(result.parameters)] += 1
    names = _names([_as_typed(results) for results in commands.values()])
    mechanisms, records = [], []
    for name, results in zip(names, commands.values(), strict=True):
        mechanisms.append(MechanismInfo(name=name, launch=results[0].command))
        records += [record for result in results for record in _records(path, result, name)]
    experiment = ExperimentInfo(
        description="A command, timed by hyperfine.",
        metrics={"wall": MetricInfo(unit="ns", description="elapsed time")},
    )
    warnings = []
    if len(commands) == 1 and len(places) > 1:
        message = (
            f"{path.name} holds one command, and the values of its parameters are not compared "
            "with each other. To compare them, give hyperfine each as a command of its own."
        )
        warnings.append(Caution(code="parameters-not-compared", message=message))
    return Imported("hyperfine", {EXPERIMENT: experiment}, records, mechanisms, warnings)
