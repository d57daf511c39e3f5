"""Ratios, intervals and verdicts. docs/statistics.md gives the reasons."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtr, stdtr, stdtrit

from compartbench.results.model import ScheduleName

Samples = NDArray[np.float64]
Verdict = Literal["worse", "better", "same", "unsure"]
ALPHA = 0.05
POWER = 0.8
FEWEST_FOR_VERDICT = 10
# A side figure is in no family of tests, so it is held to a strict level of its own.
SIDE_ALPHA = 0.001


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
    # True also of a real effect that is within the margin, and so has the verdict `same`.
    significant: bool = False
    # The smallest effect, as a share, that this run would have found four times in five.
    detectable: float | None = None
    schedule: ScheduleName = "apart"
    # Whether the turns' totals showed a cost that their trimmed slices hid.
    has_bursts: bool = False
    # Whether its error holds a doubt about the scheduler, which more rounds would not lessen.
    is_crowded: bool = False
    # What turns gave, where rounds run apart disagreed and so decided.
    overruled: "Comparison | None" = None

    @property
    def size(self) -> float:
        """Of the effect, in whichever direction."""
        return abs(math.log(self.ratio))

    @property
    def has_enough_samples(self) -> bool:
        return self.n >= FEWEST_FOR_VERDICT or bool(self.overruled)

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


def wilcoxon_p(differences: Samples) -> float | None:
    from scipy.stats import wilcoxon

    nonzero = differences[differences != 0]
    if not len(nonzero):
        return None
    # With ties, scipy's own choice is a permutation test that takes seconds.
    tied = len(np.unique(np.abs(nonzero))) < len(nonzero)
    return float(
        wilcoxon(nonzero, method="approx" if tied or len(nonzero) > 50 else "exact").pvalue
    )


def _have_a_ratio(values: Samples, base: Samples) -> bool:
    return all(side.min() >= 0 and side.max() > 0 for side in (values, base))


def _ratio_of_means(values: Samples, base: Samples) -> float:
    return math.exp(np.clip(np.log(values.mean()) - np.log(base.mean()), -400, 400))


def _paired_means(values: Samples, base: Samples, against: str) -> Comparison:
    """The ratio of the means of pairs. Its error is the delta method's."""
    n, shares = len(values), values / values.mean() - base / base.mean()
    error = float(shares.std(ddof=1)) / math.sqrt(n) if n > 1 else None
    return Comparison(against, n, _ratio_of_means(values, base), error, n - 1)


def paired(
    values: Samples, base: Samples, against: str = "", rank_test: bool = False
) -> Comparison | None:
    """The geometric mean of the ratios of pairs or, if there is a zero, the ratio of means."""
    if not len(values) or not _have_a_ratio(values, base):
        return None
    if min(values.min(), base.min()) == 0:
        return _paired_means(values, base, against)
    logs, n = np.log(values) - np.log(base), len(values)
    comparison = Comparison(against, n, math.exp(np.clip(logs.mean(), -400, 400)), degrees=n - 1)
    if n > 1:
        comparison.error = float(logs.std(ddof=1)) / math.sqrt(n)
        comparison.wilcoxon = wilcoxon_p(logs) if rank_test else None
    return comparison


def _welch(sides: Sequence[Samples], ratio: float, against: str) -> Comparison:
    comparison = Comparison(against, min(map(len, sides)), ratio)
    if comparison.n > 1:
        parts = [(float(side.var(ddof=1)) / len(side), len(side) - 1) for side in sides]
        total, spread = sum(v for v, _ in parts), sum(v * v / degrees for v, degrees in parts)
        comparison.error = math.sqrt(total)
        comparison.degrees = total**2 / spread if spread else comparison.n - 1
    return comparison


def _unpaired_means(values: Samples, base: Samples, against: str) -> Comparison:
    sides = values / values.mean(), base / base.mean()
    return _welch(sides, _ratio_of_means(values, base), against)


def unpaired(values: Samples, base: Samples, against: str = "") -> Comparison | None:
    """The ratio of geometric means, with Welch's interval."""
    if not len(values) or not len(base) or not _have_a_ratio(values, base):
        return None
    if min(values.min(), base.min()) == 0:
        return _unpaired_means(values, base, against)
    sides = np.log(values), np.log(base)
    return _welch(sides, math.exp(np.clip(sides[0].mean() - sides[1].mean(), -400, 400)), against)


def ratio_of_means(values: Samples, base: Samples, is_paired: bool) -> Comparison | None:
    """What papers print as overhead."""
    if not _have_a_ratio(values, base):
        return None
    return (_paired_means if is_paired else _unpaired_means)(values, base, "")


def median_interval(values: Samples) -> tuple[float, float]:
    """From the ranks alone. Even the whole range of five samples misses it one time in 16."""
    if len(values) < 6:
        return 0, math.inf
    ranked, n = np.sort(values), len(values)
    outside = int(np.searchsorted(bdtr(np.arange(n), n, 0.5), ALPHA / 2)) - 1
    return float(ranked[outside]), float(ranked[-1 - outside])


def mean_interval(values: Samples) -> tuple[float, float] | None:
    if len(values) < 2:
        return None
    error = float(values.std(ddof=1)) / math.sqrt(len(values))
    reach = float(stdtrit(len(values) - 1, 1 - ALPHA / 2)) * error
    return float(values.mean()) - reach, float(values.mean()) + reach


def _lower_half(values: Samples) -> tuple[float, float]:
    """The mean of the logarithms, and its error by the winsorized deviation, as in Yuen's test."""
    logs = np.sort(np.log(values))
    kept = (len(logs) + 1) // 2
    deviation = float(np.minimum(logs, logs[kept - 1]).std(ddof=1))
    return float(logs[:kept].mean()), deviation * math.sqrt((len(logs) - 1) / (kept * (kept - 1)))


def undisturbed(values: Samples, base: Samples) -> Comparison | None:
    """For noise that only adds: compares the lower halves.

    None unless the upper halves look alike, since what only `values` has there is its own.
    """
    if min(len(values), len(base)) < FEWEST_FOR_VERDICT or min(values.min(), base.min()) <= 0:
        return None
    (low, error), (base_low, base_error) = _lower_half(values), _lower_half(base)
    if np.log(values).mean() - low > 3 * (np.log(base).mean() - base_low):
        return None
    ratio, error = math.exp(low - base_low), math.hypot(error, base_error)
    return Comparison("", len(values), ratio, error, degrees=len(values) // 2 - 1)


def holm(p_values: Sequence[float]) -> list[bool]:
    """Which are significant, with the chance of any false alarm held at ALPHA."""
    significant = [False] * len(p_values)
    for rank, index in enumerate(np.argsort(p_values, kind="stable")):
        if p_values[index] > ALPHA / (len(p_values) - rank):
            break
        significant[index] = True
    return significant


def _judge(each: Comparison, better: str, significant: bool, level: float, margin: float) -> None:
    low, high = each.interval or (0, math.inf)
    each.significant = significant
    if 1 - margin <= low and high <= 1 + margin:
        each.verdict = "same"
    elif significant:
        each.verdict = "worse" if (each.ratio > 1) == (better == "lower") else "better"
    else:
        each.verdict = "unsure"
        reach = each.quantile(1 - level / 2) + each.quantile(POWER)
        each.detectable = math.expm1(min(reach * (each.error or 0), 200))


def give_verdicts(family: Sequence[tuple[Comparison, str]], margin: float) -> None:
    """Each comparison comes with the direction that is better: `lower` or `higher`."""
    judged = [(each, better) for each, better in family if each.has_enough_samples]
    significance = holm([comparison.p for comparison, _ in judged])
    level = ALPHA / max(1, significance.count(False))
    for (comparison, better), significant in zip(judged, significance, strict=True):
        _judge(comparison, better, significant, level, margin)


def give_side_verdict(comparison: Comparison, better: str, margin: float) -> None:
    if comparison.has_enough_samples:
        _judge(comparison, better, comparison.p < SIDE_ALPHA, SIDE_ALPHA, margin)


def outliers(values: Samples, rule: str) -> NDArray[np.bool_]:
    """`iqr`: over 1.5 interquartile ranges outside the quartiles. `zscore`: over 3 deviations."""
    if rule == "zscore":
        return np.asarray(np.abs(values - values.mean()) > 3 * values.std())
    low, high = np.percentile(values, [25, 75])
    return np.asarray((values < low - 1.5 * (high - low)) | (values > high + 1.5 * (high - low)))
