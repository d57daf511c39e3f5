"""When a study stops: on rounds, budget or precision, and never on significance."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from functools import cache

from scipy.special import chdtri, stdtrit

from compartbench.study.model import FEWEST_ROUNDS, MOST_ROUNDS, Study


@cache
def _width_factor(pairs: int) -> float:
    """The interval's half-width for each unit of deviation, with the deviation at its upper bound.

    Stopping on the deviation as it stands would favour the runs in which it is small by luck.
    """
    degrees = pairs - 1
    return float(stdtrit(degrees, 0.975) * math.sqrt(degrees / chdtri(degrees, 0.99) / pairs))


@dataclass
class StoppingRule:
    study: Study
    # For each comparison: the count, sum and sum of squares of its log ratios.
    _sums: dict[Hashable, list[float]] = field(default_factory=dict)

    def add(self, ratios: Mapping[Hashable, float]) -> None:
        for key, ratio in ratios.items():
            sums, value = self._sums.setdefault(key, [0, 0, 0]), math.log(ratio)
            sums[:] = sums[0] + 1, sums[1] + value, sums[2] + value * value

    def _is_precise(self) -> bool:
        return bool(self._sums) and all(
            count >= FEWEST_ROUNDS
            and _width_factor(int(count)) ** 2 * (squares - total**2 / count) / (count - 1)
            <= math.log1p(self.study.precision) ** 2
            for count, total, squares in self._sums.values()
        )

    def reason(self, rounds: int, seconds_after_next: float) -> str | None:
        """Why no round should start after the first `rounds`, or None."""
        if rounds >= (self.study.rounds or MOST_ROUNDS):
            return "rounds"
        if rounds < FEWEST_ROUNDS:
            return None
        if self.study.budget and seconds_after_next > self.study.budget:
            return "budget"
        return "precision" if not self.study.rounds and self._is_precise() else None
