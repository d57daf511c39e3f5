"""The two forms of `hyperfine --export-json`: that of hyperfine 1, and that of hyperfine 2."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, ValidationError

from compartbench.definitions import describe
from compartbench.errors import InputError
from compartbench.results.model import Stored

_Seconds = Annotated[float, Field(ge=0, lt=1e9, strict=True)]


class _Time(Stored):
    value: _Seconds
    unit: Literal["second"] = "second"


class _Measurement(Stored):
    time_wall_clock: _Time
    exit_code: int | None = 0


class _Parameter(Stored):
    value: str


class Result(Stored):
    command: str
    times: list[_Seconds] = Field(min_length=1)
    # Null stands for death by a signal.
    exit_codes: list[int | None] | None = None
    parameters: dict[str, str] = Field(default_factory=dict)


class _Export(Stored):
    results: list[Result] = Field(min_length=1)


class _SecondResult(Stored):
    """As hyperfine 2 writes it: an object for each run."""

    command: str
    # From -n, or else the command with its --env variables.
    name: str | None = None
    measurements: list[_Measurement] = Field(min_length=1)
    parameters: dict[str, _Parameter] = Field(default_factory=dict)

    def as_first(self) -> Result:
        return Result(
            command=self.name or self.command,
            times=[each.time_wall_clock.value for each in self.measurements],
            exit_codes=[each.exit_code for each in self.measurements],
            parameters={name: each.value for name, each in self.parameters.items()},
        )


class _SecondExport(Stored):
    results: list[_SecondResult] = Field(min_length=1)


class _Version(Stored):
    schema_version: Literal[1, 2] = 1


def results_in(path: Path, text: str) -> list[Result]:
    try:
        if _Version.model_validate_json(text).schema_version == 1:
            return _Export.model_validate_json(text).results
        return [each.as_first() for each in _SecondExport.model_validate_json(text).results]
    except ValidationError as error:
        raise InputError(f"{path}: not hyperfine's --export-json: {describe(error)}") from None
