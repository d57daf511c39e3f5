"""Reads and writes sizes, durations and shares."""

import math
import re
from collections.abc import Mapping

_QUANTITY = re.compile(r"\s*(\d{1,20}(?:\.\d*)?(?:e[+-]?\d{1,2})?|\.\d+)\s*([a-zµ%]*)\s*")
_BYTES = {"": 1, "b": 1, "byte": 1, "bytes": 1} | {
    letter + suffix: base ** (power + 1)
    for power, letter in enumerate("kmgt")
    for suffix, base in (("", 1024), ("ib", 1024), ("b", 1000))
}
_SECONDS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "": 1, "s": 1, "sec": 1}
_SECONDS |= {"m": 60, "min": 60, "h": 3600, "d": 86400}
_SCALES = {
    "ns": (("s", 1e9), ("ms", 1e6), ("µs", 1e3), ("ns", 1.0)),
    "B": (("TiB", 2.0**40), ("GiB", 2.0**30), ("MiB", 2.0**20), ("KiB", 2.0**10), ("B", 1.0)),
    "B/s": (("GiB/s", 2.0**30), ("MiB/s", 2.0**20), ("KiB/s", 2.0**10), ("B/s", 1.0)),
    "J": (("kJ", 1e3), ("J", 1.0), ("mJ", 1e-3), ("µJ", 1e-6), ("nJ", 1e-9)),
    "W": (("W", 1.0), ("mW", 1e-3)),
    "Hz": (("GHz", 1e9), ("MHz", 1e6)),
    "count": (("", 1.0),),
}


def _tidy(value: object) -> str:
    """Keyboards have two signs for micro."""
    return str(value).lower().replace("_", "").replace("\N{GREEK SMALL LETTER MU}", "µ")


def _parse(value: object, factors: Mapping[str, float], expected: str) -> float:
    found = _QUANTITY.fullmatch(_tidy(value))
    if not found or found[2] not in factors:
        raise ValueError(f"'{str(value)[:80]}' is not {expected}")
    return float(found[1]) * factors[found[2]]


def _whole(number: float, value: object) -> int:
    if abs(number - round(number)) > 1e-6 or number > 2**53:
        raise ValueError(f"'{value}' is not a whole number below 2^53")
    return round(number)


def split_commas(text: str) -> list[str]:
    return [word.strip() for word in text.split(",") if word.strip()]


def parse_size(value: object) -> int:
    """Bytes. K and KiB are 1,024; kB is 1,000."""
    return _whole(_parse(value, _BYTES, "a size, such as 4096, 64KiB or 1MB"), value)


def parse_count(value: object) -> int:
    return _whole(_parse(value, {"": 1}, "a whole number, such as 1000 or 1e6"), value)


def parse_seconds(value: object) -> float:
    text = _tidy(value)
    parts = re.findall(r"[\d.]+\s*[a-zµ]+", text)
    compound = len(parts) > 1 and "".join("".join(parts).split()) == "".join(text.split())
    return sum(
        _parse(part, _SECONDS, "a duration, such as 20ms, 30s, 3m or 1h30m")
        for part in (parts if compound else [value])
    )


def parse_share(value: object) -> float:
    """A fraction, from `5%` or `0.05`."""
    share = _parse(value, {"%": 0.01, "": 1}, "a share, such as 5% or 0.05")
    if share >= 1 and "%" not in str(value):
        raise ValueError(f"'{value}' is ambiguous: write {value}% for a percentage")
    return share


def scale_for(value: float, unit: str) -> tuple[str, float]:
    """The name and size of the display unit that suits `value`."""
    scales = _SCALES.get(unit, ((unit, 1.0),))
    return next((scale for scale in scales if abs(value) >= scale[1]), scales[-1])


def three_digits(number: float) -> str:
    if number == 0:
        return "0"
    decimals = 2 - math.floor(math.log10(abs(float(f"{number:.3g}"))))
    return f"{number:,.{max(decimals, 0)}f}" if decimals < 7 else f"{number:.2e}"


def show(value: float | None, unit: str) -> str:
    if value is None:
        return "-"
    name, size = scale_for(value, unit)
    return f"{three_digits(value / size)} {name}".rstrip()


def show_size(size: float) -> str:
    """An exact size, as a user would type it."""
    units = (*_SCALES["B"][:-1], ("GB", 1e9), ("MB", 1e6), ("kB", 1e3))
    for name, factor in sorted(units, key=lambda unit: -unit[1]):
        if size >= factor and size % factor == 0:
            return f"{size / factor:.0f} {name}"
    return f"{size:.0f} B"


def show_duration(nanoseconds: float) -> str:
    """An exact duration, as a user would type it."""
    name, factor = next((each for each in _SCALES["ns"] if nanoseconds % each[1] == 0), ("ns", 1))
    return f"{nanoseconds / factor:.15g}{name}"


def show_seconds(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s" if seconds >= 1 else show(seconds * 1e9, "ns")
    return f"{seconds / 60:.1f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
