"""A workload's parameters: their types, limits and values."""

from typing import Literal, Self

from pydantic import model_validator

from compartbench.definitions import Definition, OneOrMore
from compartbench.errors import unknown
from compartbench.units import parse_count, parse_seconds, parse_share, parse_size

Value = int | float | str
Params = dict[str, Value]
FILES = ("file", "seccomp-json", "c18n-policy")
_TEXTS = ("text", "label", *FILES)


class Parameter(Definition):
    type: Literal[
        "size",
        "count",
        "duration",
        "share",
        "choice",
        "text",
        "label",
        "file",
        "seccomp-json",
        "c18n-policy",
    ] = "count"
    description: str = ""
    default: OneOrMore[Value] = []
    # With no default, it may be left out.
    optional: bool = False
    choices: list[str] = []
    least: Value | None = None
    most: Value | None = None

    @model_validator(mode="after")
    def _valid_defaults(self) -> Self:
        for value in self.default:
            self.parse(value)
        return self

    @property
    def is_numeric(self) -> bool:
        return self.type not in ("choice", *_TEXTS)

    def _number(self, value: Value) -> float:
        if self.type == "duration":
            return round(parse_seconds(value) * 1e9)
        return {"size": parse_size, "count": parse_count, "share": parse_share}[self.type](value)

    def parse(self, value: Value) -> Value:
        """Sizes become bytes, and durations nanoseconds."""
        if self.type == "label":
            return str(value).strip().lower()
        if self.type in _TEXTS:
            return str(value)
        if self.type == "choice":
            choices = {choice.lower(): choice for choice in self.choices}
            if str(value).lower() not in choices:
                raise ValueError(unknown("value", str(value), self.choices))
            return choices[str(value).lower()]
        number = self._number(value)
        if self.least is not None and number < self._number(self.least):
            raise ValueError(f"{value} is below the least value, {self.least}")
        if self.most is not None and number > self._number(self.most):
            raise ValueError(f"{value} is above the limit of {self.most}")
        return number


ITERATIONS = Parameter(least=1, description="a fixed count, in place of calibration")
TRIALS = Parameter(
    least=1,
    most=10_000,
    description="how often each process does its timed work, with no warm-up; each time is kept",
)
