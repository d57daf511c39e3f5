"""From a meter's readings to watts and joules. Times are in seconds."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from statistics import fmean, median

from compartbench.units import show_seconds

# A span must hold this many of the meter's periods.
FEWEST_PERIODS = 10
# Readings further apart than this many periods have a gap between them.
GAP_PERIODS = 3.5
# That are stored of one span.
MOST_READINGS = 1000
Reading = tuple[float, float]


class NoFigureError(Exception):
    """The readings do not support a figure. `code` is that of the warning."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


@dataclass(frozen=True)
class PowerLog:
    """Watts, or with `is_counter` the joules so far, in the order of time."""

    times: Sequence[float]
    values: Sequence[float]
    is_counter: bool = False
    wraps_at: float | None = None
    # How often the meter measures, if it is known to be read more often than that.
    stated_period: float | None = None
    # A logger cuts its stamps short, as to whole seconds, so a reading may be up to a period later.
    has_cut_stamps: bool = False

    @cached_property
    def _spacing(self) -> float:
        return median(b - a for a, b in pairwise(self.times)) if len(self.times) > 1 else 0

    @property
    def period(self) -> float:
        return self.stated_period or self._spacing

    def _safe_part(self, start: float, stop: float) -> tuple[float, float]:
        """A reading speaks for the period before it, so the first is left out."""
        return start + self.period, stop - self.period * self.has_cut_stamps

    def _inside(self, start: float, stop: float) -> slice:
        first, last = self._safe_part(start, stop)
        return slice(bisect_left(self.times, first), bisect_right(self.times, last))

    def watts(self, start: float, stop: float) -> float:
        """The mean power."""
        if stop - start < FEWEST_PERIODS * self.period:
            raise NoFigureError(
                "span-too-short",
                f"the span is shorter than {FEWEST_PERIODS} periods of the meter, which measures "
                f"every {show_seconds(self.period)}",
            )
        inside = self._inside(start, stop)
        times, values = self.times[inside], self.values[inside]
        widest = GAP_PERIODS * max(self.period, self._spacing)
        # A counter goes on counting while nobody reads it, so only its ends matter.
        first, last = self._safe_part(start, stop)
        gaps = [later - earlier for earlier, later in pairwise([first, *times, last])]
        if len(times) < 2 or max((gaps[0], gaps[-1]) if self.is_counter else gaps) > widest:
            raise NoFigureError("sensor-gap", "the meter's readings have a gap there")
        if self.is_counter:
            joules = self._counted(values)
        else:
            pairs = zip(pairwise(times), pairwise(values), strict=True)
            joules = sum((t1 - t0) * (p0 + p1) / 2 for (t0, t1), (p0, p1) in pairs)
        if joules <= 0:
            raise NoFigureError("sensor-silent", "the meter shows no power at all")
        return joules / (times[-1] - times[0])

    def readings(self, start: float, stop: float) -> dict[float, float]:
        """Watts by time, of the readings that `watts` uses."""
        inside = self._inside(start, stop)
        read = list(zip(self.times[inside], self.values[inside], strict=True))
        if not self.is_counter:
            return dict(read)
        return {t1: self._counted((j0, j1)) / (t1 - t0) for (t0, j0), (t1, j1) in pairwise(read)}

    def _counted(self, values: Sequence[float]) -> float:
        steps = [later - earlier for earlier, later in pairwise(values)]
        wraps = [step for step in steps if step < 0]
        # A counter that was reset, or is read wrongly, falls by less than a wrap would.
        if wraps and (not self.wraps_at or max(wraps) > -self.wraps_at / 2):
            raise NoFigureError("sensor-reset", "the meter's count of energy went backwards")
        joules = sum(steps) + len(wraps) * (self.wraps_at or 0)
        rises = [step for step in steps if step > 0]
        if rises and len(rises) < len(steps) / 2 and len(rises) < FEWEST_PERIODS:
            raise NoFigureError("span-too-short", "the meter's count advanced too few times")
        return joules


def total_readings(logs: Sequence[PowerLog], start: float, stop: float) -> list[Reading]:
    """Of all parts together. Where there are more than MOST_READINGS, neighbours are averaged."""
    parts = [log.readings(start, stop) for log in logs]
    whole = [(t, sum(part[t] for part in parts)) for t in parts[0] if all(t in p for p in parts)]
    size = math.ceil(len(whole) / MOST_READINGS) or 1
    groups = (whole[first : first + size] for first in range(0, len(whole), size))
    return [(group[-1][0], fmean(watts for _, watts in group)) for group in groups]


def energy_figures(
    logs: Sequence[PowerLog],
    idle: tuple[float, float],
    load: tuple[float, float],
    operations: int,
    warm: float | None = None,
) -> dict[str, float]:
    """`logs` are the parts of one machine, such as its packages and its memory.

    The load's power is taken from the time `warm` on.
    """
    load_power = sum(log.watts(warm or load[0], load[1]) for log in logs)
    idle_power = sum(log.watts(*idle) for log in logs)
    joules = (load_power - idle_power) * (load[1] - load[0])
    return {"energy": joules / operations, "load_power": load_power, "idle_power": idle_power}
