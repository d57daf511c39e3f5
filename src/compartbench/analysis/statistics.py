"""Ratios, intervals and verdicts. docs/statistics.md gives the reasons."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

Samples = NDArray[np.float64]
Verdict = Literal["worse", "better", "same", "unsure"]
ALPHA = 0.05
POWER = 0.8
FEWEST_FOR_VERDICT = 10


@dataclass
class Comparison:
    against: str
    n: int
    ratio: float
    # Of the logarithm of the ratio. None with a single sample.
    error: float | None = None
    degrees: float = 0
    wilcoxon: float | None = None
    verdict: Verdict | None = None
    # The smallest effect, as a share, that this run would have found four times in five.
    detectable: float | None = None

    def quantile(self, level: float) -> float:
        return float(stdtrit(self.degrees, level))

    @property
    def interval(self) -> tuple[float, float] | None:
        if self.error is None:
            return None
        factor = math.exp(min(self.quantile(1 - ALPHA / 2) * self.error, 200))
        return self.ratio / factor, self.ratio * factor

    @property
    def p(self) -> float:
        if not self.error:
            return float(self.error is None or self.ratio == 1)
        return float(2 * stdtr(self.degrees, -abs(math.log(self.ratio)) / self.error))


def _wilcoxon(differences: Samples) -> float | None:
    from scipy.stats import wilcoxon

    nonzero = differences[differences != 0]
    if not len(nonzero):
        return None
    # With ties, scipy's own choice is a permutation test that takes seconds.
    tied = len(np.unique(np.abs(nonzero))) < len(nonzero)
    return float(
        wilcoxon(nonzero, method="approx" if tied or len(nonzero) > 50 else "exact").pvalue
    )


def paired(
    values: Samples, base: Samples, against: str = "", rank_test: bool = False
) -> Comparison | None:
    """The geometric mean of the ratios of pairs. None where a logarithm does not exist."""
    if not len(values) or min(values.min(), base.min()) <= 0:
        return None
    logs, n = np.log(values) - np.log(base), len(values)
    comparison = Comparison(against, n, math.exp(np.clip(logs.mean(), -400, 400)), degrees=n - 1)
    if n > 1:
        comparison.error = float(logs.std(ddof=1)) / math.sqrt(n)
        comparison.wilcoxon = _wilcoxon(logs) if rank_test else None
    return comparison


def unpaired(values: Samples, base: Samples, against: str = "") -> Comparison | None:
    """The ratio of geometric means, with Welch's interval."""
    if not len(values) or not len(base) or min(values.min(), base.min()) <= 0:
        return None
    sides = np.log(values), np.log(base)
    ratio = math.exp(np.clip(sides[0].mean() - sides[1].mean(), -400, 400))
    comparison = Comparison(against, min(map(len, sides)), ratio)
    if comparison.n > 1:
        parts = [(float(side.var(ddof=1)) / len(side), len(side) - 1) for side in sides]
        total, spread = sum(v for v, _ in parts), sum(v * v / degrees for v, degrees in parts)
        comparison.error = math.sqrt(total)
        comparison.degrees = total**2 / spread if spread else comparison.n - 1
    return comparison


def holm(p_values: Sequence[float]) -> list[bool]:
    """Which are significant, with the chance of any false alarm held at ALPHA."""
    significant = [False] * len(p_values)
    for rank, index in enumerate(np.argsort(p_values, kind="stable")):
        if p_values[index] > ALPHA / (len(p_values) - rank):
            break
        significant[index] = True
    return significant


def give_verdicts(family: Sequence[tuple[Comparison, str]], margin: float) -> None:
    """Each comparison comes with the direction that is better: `lower` or `higher`."""
    judged = [(each, better) for each, better in family if each.n >= FEWEST_FOR_VERDICT]
    significance = holm([comparison.p for comparison, _ in judged])
    threshold = ALPHA / max(1, significance.count(False))
    for (comparison, better), significant in zip(judged, significance, strict=True):
        low, high = comparison.interval or (0, math.inf)
        if 1 - margin <= low and high <= 1 + margin:
            comparison.verdict = "same"
        elif significant:
            comparison.verdict = (
                "worse" if (comparison.ratio > 1) == (better == "lower") else "better"
            )
        else:
            comparison.verdict = "unsure"
            reach = comparison.quantile(1 - threshold / 2) + comparison.quantile(POWER)
            comparison.detectable = math.expm1(min(reach * (comparison.error or 0), 200))


def outliers(values: Samples, rule: str) -> NDArray[np.bool_]:
    """`iqr`: over 1.5 interquartile ranges outside the quartiles. `zscore`: over 3 deviations."""
    if rule == "zscore":
        return np.asarray(np.abs(values - values.mean()) > 3 * values.std())
    low, high = np.percentile(values, [25, 75])
    return np.asarray((values < low - 1.5 * (high - low)) | (values > high + 1.5 * (high - low)))
