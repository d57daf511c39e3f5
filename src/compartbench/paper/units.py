"""Converts what a run stores into the unit that a paper prints."""

_PREFIXES = {"p": 1e-12, "n": 1e-9, "µ": 1e-6, "u": 1e-6, "m": 1e-3, "": 1.0, "k": 1e3}
_BYTES = {"B": 1.0, "kB": 1e3, "MB": 1e6, "GB": 1e9, "KiB": 2.0**10, "MiB": 2.0**20, "GiB": 2.0**30}
_BITS = {"kbit/s": 1e3 / 8, "Mbit/s": 1e6 / 8, "Gbit/s": 1e9 / 8}
# Each quantity's units, and their sizes.
_QUANTITIES: tuple[dict[str, float], ...] = (
    {f"{prefix}s": size * 1e9 for prefix, size in _PREFIXES.items()} | {"min": 6e10, "h": 3.6e12},
    _BYTES,
    {f"{name}/s": size for name, size in _BYTES.items()} | _BITS,
    {f"{prefix}J": size for prefix, size in _PREFIXES.items()}
    | {f"{prefix}Wh": size * 3600 for prefix, size in _PREFIXES.items()},
    {f"{prefix}W": size for prefix, size in _PREFIXES.items()} | {"BTU/h": 1 / 3.412142},
    {"Hz": 1.0, "MHz": 1e6, "GHz": 1e9},
)
_STORED = ("ns", "B", "B/s", "J", "W", "Hz")


def _sizes(unit: str) -> dict[str, float]:
    return next((sizes for sizes in _QUANTITIES if unit in sizes), {})


def stored_unit(printed: str) -> str:
    """The unit in which a series holds the quantity, since a series names none."""
    return next((unit for unit in _STORED if unit in _sizes(printed)), printed)


def factor(stored: str, printed: str) -> float:
    """A count or a rate of things may be printed under any name."""
    sizes = _sizes(stored)
    if sizes != _sizes(printed):
        raise ValueError(f"a figure in '{stored}' cannot be printed in '{printed}'")
    return sizes[stored] / sizes[printed] if sizes else 1.0
