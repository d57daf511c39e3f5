"""Reads an external power meter's CSV log."""

from collections.abc import Sequence
from pathlib import Path

from compartbench.errors import InputError
from compartbench.sensors.logs import TIME, Quantity, Span, in_time, read_log
from compartbench.sensors.power import PowerLog
from compartbench.tables import Column, CsvTable

_WATTS = {"w": 1, "watt": 1, "watts": 1, "mw": 1e-3, "uw": 1e-6, "kw": 1e3}
_JOULES = {"j": 1, "joules": 1, "mj": 1e-3, "uj": 1e-6, "kj": 1e3, "ws": 1}
_JOULES |= {"wh": 3600, "mwh": 3.6, "kwh": 3.6e6}
_POWER = Quantity("power", ("power", "activepower", "p", ""), _WATTS)
_ENERGY = Quantity("energy", ("energy", "totalenergy", "e", ""), _JOULES)
_VOLTAGE = Quantity("voltage", ("voltage", "vbus", "u", ""), {"v": 1, "volts": 1, "mv": 1e-3})
_CURRENT = Quantity(
    "current", ("current", "ibus", "i", ""), {"a": 1, "amps": 1, "ma": 1e-3, "ua": 1e-6}
)


def _is_header(columns: Sequence[Column]) -> bool:
    measured = any(each.columns(columns) for each in (_POWER, _ENERGY, _VOLTAGE, _CURRENT))
    return measured and bool(TIME.columns(columns))


def _values(table: CsvTable) -> tuple[list[float | None], bool]:
    """Watts if the log has them, since its count of energy is usually coarser."""
    if watts := _POWER.numbers(table):
        return watts, False
    if (volts := _VOLTAGE.numbers(table)) and (amperes := _CURRENT.numbers(table)):
        pairs = zip(volts, amperes, strict=True)
        return [None if u is None or i is None else u * i for u, i in pairs], False
    if joules := _ENERGY.numbers(table):
        return joules, True
    raise InputError(f"{table.path}: it needs a column of power, of energy, or voltage and current")


def read_meter_log(path: Path, run: Span, began: float | None = None, ahead: float = 0) -> PowerLog:
    """The log on the clock of the run. See `in_time`."""
    table = read_log(path, _is_header, "'Power (W)' or 'Energy (Wh)'")
    values, is_counter = _values(table)
    return PowerLog(*in_time(table, values, run, began, ahead), is_counter, has_cut_stamps=True)
