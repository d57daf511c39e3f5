"""A published cell as the paper prints it, and ours in the same digits beside it."""

import re
from dataclasses import dataclass

import numpy as np

from compartbench.paper.values import Value
from compartbench.units import three_digits

_NUMBER = r"[-+]?\d[\d,]{0,30}(?:\.\d{1,12})?"
_CELL = re.compile(
    rf"\s*({_NUMBER})\s*[%\N{{MULTIPLICATION SIGN}}]?\s*(?:(?:±|\+-)\s*({_NUMBER}))?\s*"
)
EQUAL = "equal"


@dataclass(frozen=True)
class Printed:
    number: float
    decimals: int

    def is_rounding_of(self, number: float) -> bool:
        return abs(number - self.number) <= 0.500001 * 10.0**-self.decimals


@dataclass(frozen=True)
class Published:
    text: str
    # Neither, where the cell is words, such as "about 900".
    main: Printed | None = None
    sd: Printed | None = None


def _printed(text: str | None) -> Printed | None:
    if not text:
        return None
    if not re.fullmatch(r"[-+]?(\d+|\d{1,3}(,\d{3})+)(\.\d+)?", text):
        raise ValueError(f"the published '{text}' is ambiguous: write a decimal point, not a comma")
    return Printed(float(text.replace(",", "")), len(text.partition(".")[2]))


def read_published(cell: str | int | float) -> Published | None:
    text = str(cell).strip()
    if isinstance(cell, float):
        text = np.format_float_positional(cell, trim="0")
    if text in ("", "-"):
        return None
    found = _CELL.fullmatch(text.replace("\N{MINUS SIGN}", "-"))
    return Published(text, *map(_printed, found.groups())) if found else Published(text)


def _digits(number: float, printed: Printed | None) -> str:
    """The paper's, unless they would hide how ours differs."""
    own = three_digits(number)
    if printed and (
        printed.is_rounding_of(number) or printed.decimals >= len(own.partition(".")[2])
    ):
        shown = printed.number if printed.is_rounding_of(number) else number
        return f"{shown:,.{printed.decimals}f}"
    return f"{number:,.0f}" if number.is_integer() else own


def in_digits_of(value: Value, published: Published | None) -> str:
    if value.number is None:
        return value.text or "-"
    text = _digits(value.number, published.main if published else None)
    if value.sd is not None:
        text += f" ± {_digits(value.sd, published.sd if published else None)}"
    return text


def _signed(number: float) -> str:
    return f"{'+' if number > 0 else ''}{three_digits(number)}"


def difference(value: Value, published: Published | None) -> str:
    """Ours less theirs: in points for a percentage, and otherwise as a share of theirs."""
    if value.missing or not published:
        return ""
    if value.text:
        return EQUAL if value.text.lower() == published.text.lower() else "differs"
    if value.number is None or not published.main:
        return ""
    if published.main.is_rounding_of(value.number):
        if published.sd and value.sd is not None and not published.sd.is_rounding_of(value.sd):
            return "equal mean"
        return EQUAL
    gap = value.number - published.main.number
    if value.unit == "%":
        return f"{_signed(gap)} points"
    if not published.main.number:
        return _signed(gap)
    return f"{_signed(100 * gap / abs(published.main.number))}%"
