"""Reads what `hyperfine --export-json` writes. Each command becomes a mechanism."""

import re
import unicodedata
from collections import Counter, defaultdict
from itertools import zip_longest
from pathlib import Path
from typing import Annotated

from pydantic import Field, ValidationError

from compartbench.definitions import describe
from compartbench.errors import InputError
from compartbench.results.importers.model import Imported, Sample
from compartbench.results.model import (
    ExperimentInfo,
    MechanismInfo,
    MetricInfo,
    Params,
    Stored,
    params_key,
)

# Its times are those of a whole command, like ours of the same name.
EXPERIMENT = "command"


class _Result(Stored):
    command: str
    times: list[Annotated[float, Field(ge=0, lt=1e9, strict=True)]] = Field(min_length=1)
    # Null stands for death by a signal.
    exit_codes: list[int | None] | None = None
    parameters: dict[str, str] = Field(default_factory=dict)


class _Export(Stored):
    results: list[_Result] = Field(min_length=1)


def _name(results: list[_Result]) -> str:
    """The command as it was typed, with `{name}` for each parameter that varies in it."""
    words = []
    for word, *others in zip_longest(*(r.command[:200].split() for r in results), fillvalue=""):
        for parameter, value in list(results[0].parameters.items())[:8]:
            if value and any(other != word for other in others):
                word = word.replace(value, f"{{{parameter[:20]}}}", 1)
        words.append(word)
    name = unicodedata.normalize("NFC", " ".join(words))
    return "".join(filter(str.isprintable, name))[:60].strip() or "command"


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
    try:
        export = _Export.model_validate_json(text)
    except ValidationError as error:
        raise InputError(f"{path}: not hyperfine's --export-json: {describe(error)}") from None
    # Hyperfine runs all its commands, in order, for each choice of the parameters.
    places: Counter[str] = Counter()
    commands = defaultdict(list)
    for result in export.results:
        commands[places[params_key(result.parameters)]].append(result)
        places[params_key(result.parameters)] += 1
    names = [_name(results) for results in commands.values()]
    if len(set(names)) < len(names):
        names = [f"{name} #{place}" for place, name in enumerate(names, 1)]
    mechanisms, records = [], []
    for name, results in zip(names, commands.values(), strict=True):
        mechanisms.append(MechanismInfo(name=name, launch=results[0].command))
        records += [record for result in results for record in _records(path, result, name)]
    experiment = ExperimentInfo(
        description="A command, timed by hyperfine.",
        metrics={"wall": MetricInfo(unit="ns", description="elapsed time")},
    )
    return Imported("hyperfine", {EXPERIMENT: experiment}, records, mechanisms)
