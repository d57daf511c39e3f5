"""From a meter's readings to watts and joules. Times are in seconds."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from statistics import median

from compartbench.units import show_seconds

# A span must hold this many of the meter's periods.
FEWEST_PERIODS = 10
# Readings further apart than this many periods have a gap between them.
GAP_PERIODS = 3.5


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

    @cached_property
    def _spacing(self) -> float:
        return median(b - a for a, b in pairwise(self.times)) if len(self.times) > 1 else 0

    @property
    def period(self) -> float:
        return self.stated_period or self._spacing

    def watts(self, start: float, stop: float) -> float:
        """The mean power. A reading speaks for the period before it, so the first is left out."""
        if stop - start < FEWEST_PERIODS * self.period:
            raise NoFigureError(
                "span-too-short",
                f"the span is shorter than {FEWEST_PERIODS} periods of the meter, which measures "
                f"every {show_seconds(self.period)}",
            )
        inside = slice(bisect_left(self.times, start + self.period), bisect_right(self.times, stop))
        times, values = self.times[inside], self.values[inside]
        widest = GAP_PERIODS * max(self.period, self._spacing)
        # A counter goes on counting while nobody reads it, so only its ends matter.
        edges = [start + self.period, *times, stop]
        gaps = [later - earlier for earlier, later in pairwise(edges)]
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


def energy_figures(
    logs: Sequence[PowerLog],
    idle: tuple[float, float],
    load: tuple[float, float],
    operations: int,
) -> dict[str, float]:
    """`logs` are the parts of one machine, such as its packages and its memory."""
    load_power = sum(log.watts(*load) for log in logs)
    idle_power = sum(log.watts(*idle) for log in logs)
    joules = (load_power - idle_power) * (load[1] - load[0])
    return {"energy": joules / operations, "load_power": load_power, "idle_power": idle_power}
