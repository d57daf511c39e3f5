"""Validity checks. Each module has `check(analysis)`, which yields warnings."""

from collections.abc import Iterable


def some_of(names: Iterable[str], most: int = 3) -> str:
    distinct = list(dict.fromkeys(names))
    more = f" and {len(distinct) - most} more" if len(distinct) > most else ""
    return "; ".join(distinct[:most]) + more
