"""How precisely one cell is known so far, and whether that is enough."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache

from scipy.special import chdtri, stdtrit

from compartbench.results.model import MOST_STRETCH, ExperimentInfo, Record
from compartbench.study.model import FEWEST_ROUNDS


@cache
def _width_factor(pairs: int) -> float:
    """The interval's half-width for each unit of deviation, with the deviation at its upper bound.

    Stopping on the deviation as it stands would favour the runs in which it is small by luck.
    """
    degrees = pairs - 1
    return float(stdtrit(degrees, 0.975) * math.sqrt(degrees / chdtri(degrees, 0.99) / pairs))


@dataclass
class Spread:
    """Running sums of the logarithms of a ratio."""

    count: int = 0
    total: float = 0
    squares: float = 0

    def add(self, value: float) -> None:
        self.count += 1
        self.total += value
        self.squares += value * value

    @property
    def mean(self) -> float:
        return self.total / max(self.count, 1)

    @property
    def _deviation(self) -> float:
        return math.sqrt(max(self.squares - self.total * self.mean, 0) / (self.count - 1))

    @property
    def error(self) -> float:
        return self._deviation / math.sqrt(self.count) if self.count > 1 else math.inf

    @property
    def half_width(self) -> float:
        if self.count < FEWEST_ROUNDS:
            return math.inf
        return _width_factor(self.count) * self._deviation


@dataclass(frozen=True)
class Goal:
    """Precise enough: within a share of the baseline, or within a part of a large effect."""

    share: float
    of_effect: float

    def is_met(self, spread: Spread, effect: float) -> bool:
        return spread.half_width <= max(math.log1p(self.share), self.of_effect * abs(effect))


def _log_ratios(values: dict[str, float], base: dict[str, float]) -> dict[str, float]:
    return {n: math.log(v / base[n]) for n, v in values.items() if v > 0 and base.get(n, 0) > 0}


def _unqueued(record: Record, base: Record) -> float:
    """Takes out of a ratio of elapsed times the waits for a processor, if both are known."""
    if record.own_share is None or base.own_share is None:
        return 0
    return math.log(record.own_share / base.own_share)


def _spreads() -> dict[str, Spread]:
    return defaultdict(Spread)


@dataclass
class Precision:
    """Follows analysis/comparing.py, which decides from the same samples."""

    experiment: ExperimentInfo
    margin: float
    _apart: dict[str, Spread] = field(default_factory=_spreads)
    _turns: dict[str, Spread] = field(default_factory=_spreads)
    _totals: dict[str, Spread] = field(default_factory=_spreads)
    # What the totals hold beyond the trimmed slices: rare bursts, or noise.
    _bursts: dict[str, Spread] = field(default_factory=_spreads)
    # Of elapsed time over CPU time.
    _stretch: Spread = field(default_factory=Spread)

    def add_apart(self, record: Record, base: Record) -> None:
        ratios = _log_ratios(record.values, base.values)
        for metric in ratios.keys() & self.experiment.tested:
            self._apart[metric].add(ratios[metric])
        wall, cpu = map(self.experiment.metric_from, ("wall", "cpu"))
        if wall in ratios and cpu in ratios:
            self._stretch.add(ratios[wall] - ratios[cpu] + _unqueued(record, base))

    def add_turns(self, record: Record, base: Record) -> None:
        totals, steady = (_log_ratios(v, base.values) for v in (record.values, record.steady))
        for metric in totals.keys() & self.experiment.tested:
            self._turns[metric].add(steady.get(metric, totals[metric]))
            self._totals[metric].add(totals[metric])
            self._bursts[metric].add(totals[metric] - steady.get(metric, totals[metric]))

    def forget_turns(self) -> None:
        self._turns.clear()

    def _apart_decides(self, metric: str) -> bool:
        if metric not in self._turns:
            return True
        apart, turns = self._apart[metric], self._turns[metric]
        return abs(apart.mean - turns.mean) > 3 * (apart.error + turns.error)

    def _is_stretched_cpu(self, metric: str) -> bool:
        return (
            metric == self.experiment.metric_from("wall")
            and not self._apart_decides(self.experiment.metric_from("cpu"))
            and abs(self._stretch.mean) <= MOST_STRETCH
        )

    def needs_turns(self, goal: Goal) -> bool:
        for metric, steady in self._turns.items():
            bursts = self._bursts[metric]
            decisive = self._totals[metric] if abs(bursts.mean) > 2.5 * bursts.error else steady
            # Bursts that the noise still hides must at least be smaller than the margin.
            rules_out_bursts = Goal(4 * goal.share, 4 * goal.of_effect).is_met(bursts, steady.mean)
            is_precise = goal.is_met(decisive, decisive.mean) and rules_out_bursts
            if not is_precise and not self._apart_decides(metric):
                return True
        return False

    def needs_apart(self, goal: Goal) -> bool:
        for metric, apart in list(self._apart.items()):
            # Memory comes in pages, so more samples soon stop telling more.
            is_memory = self.experiment.metrics[metric].unit == "B"
            own = Goal(max(goal.share, self.margin / 2), goal.of_effect) if is_memory else goal
            decisive = self._stretch if self._is_stretched_cpu(metric) else apart
            if self._apart_decides(metric) and not own.is_met(decisive, apart.mean):
                return True
        return False
