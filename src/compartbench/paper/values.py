"""The value of one place in a layout: a statistic, a comparison, a curve or an outcome."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import bdtr, ndtri

from compartbench.analysis.comparing import pairs
from compartbench.analysis.crowding import doubt_of
from compartbench.analysis.model import Cell
from compartbench.analysis.statistics import (
    ALPHA,
    Samples,
    mean_interval,
    median_interval,
    ratio_of_means,
)
from compartbench.paper import readings
from compartbench.paper.assessed import assessed
from compartbench.paper.layout import Take
from compartbench.paper.selecting import (
    NotMeasured,
    Selection,
    Unfilled,
    not_measured,
    only,
    selections,
)
from compartbench.paper.sources import Lack, Paper, Source
from compartbench.paper.units import factor, stored_unit
from compartbench.results.model import Params

# For `along`: the samples of a cell, in their order.
SAMPLE = "sample"
# For `along`: the readings of a meter or a thermometer, by their time.
READING = "reading"
Interval = tuple[float, float]
# Of a figure from samples that give it no interval, so that it settles no claim.
_UNBOUNDED = (-math.inf, math.inf)
Curve = Sequence[tuple[float, float]]
_STATISTICS: dict[str, Callable[[Samples], np.floating]] = {
    "median": np.median,
    "min": np.min,
    "max": np.max,
}


@dataclass(frozen=True)
class Value:
    number: float | None = None
    unit: str = ""
    sd: float | None = None
    # Of 95%, where the samples give one.
    interval: Interval | None = None
    samples: Samples = field(default_factory=lambda: np.empty(0))
    curve: Curve = ()
    # A probe's outcome, in the paper's words.
    text: str = ""
    sources: tuple[Source, ...] = ()
    cell: Cell | None = None
    # Why there is none.
    missing: str = ""
    # The same in parts, where the cause is a configuration that nothing fills.
    lack: Lack | None = None


def _times(take: Take, params: Params) -> float:
    divisor = params.get(take.per) if take.per else 1
    if not isinstance(divisor, int | float) or not divisor:
        raise NotMeasured(f"{take.experiment} has no number '{take.per}' to divide by")
    return take.times / divisor


def _scale(selection: Selection, stored: str, params: Params) -> float:
    take = selection.take
    return factor(stored, take.unit or stored) * _times(take, params)


def _deviation(selection: Selection, cell: Cell) -> float | None:
    if not selection.take.sd_from:
        return float(cell.trials.std(ddof=1)) if len(cell.trials) > 1 else None
    within = selection.analysis.beside(cell, metric=selection.take.sd_from)
    return math.hypot(math.sqrt(np.mean(within.values**2)), cell.sd or 0) if within else None


def _is_mean(take: Take) -> bool:
    return take.percentile is None and take.statistic in ("mean", "mean-sd")


def _summary(take: Take, samples: Samples) -> float:
    if take.percentile is not None:
        return float(np.percentile(samples, take.percentile))
    if take.statistic != "sd":
        return float(_STATISTICS.get(take.statistic, np.mean)(samples))
    if len(samples) < 2:
        raise NotMeasured("one sample has no deviation")
    return float(samples.std(ddof=1))


def _rank_interval(cell: Cell, percentile: float) -> Interval:
    """It rests on one figure for each process, since the trials of one are not independent."""
    if cell.repeats:
        trials = (cell.repeats[n] for n in cell.rounds.tolist() if n in cell.repeats)
        return median_interval(np.array([np.percentile(each, percentile) for each in trials]))
    count = len(cell.values)
    # For each number, the chance that at most so many samples lie below the true percentile.
    chances = bdtr(np.arange(count + 1), count, percentile / 100)
    low, high = np.searchsorted(chances, [ALPHA / 2, 1 - ALPHA / 2])
    ranked = [0, *sorted(cell.values.tolist()), math.inf]
    return ranked[low], ranked[high + 1]


def _interval(take: Take, cell: Cell) -> Interval:
    if _is_mean(take):
        return mean_interval(cell.values) or _UNBOUNDED
    if take.percentile is not None:
        return _rank_interval(cell, take.percentile)
    return _rank_interval(cell, 50) if take.statistic == "median" else _UNBOUNDED


def _statistic(selection: Selection, cell: Cell) -> Value:
    take, scale = selection.take, _scale(selection, cell.unit, cell.params)
    samples, deviation = cell.trials * scale, _deviation(selection, cell)
    sd = None if deviation is None else deviation * scale
    low, high = _interval(take, cell)
    is_sd = take.statistic == "sd" and take.percentile is None
    number = sd if is_sd and sd is not None else _summary(take, samples)
    shown = sd if _is_mean(take) and take.statistic == "mean-sd" else None
    # Pooled trials may put the figure outside what the processes' own figures span.
    interval = min(low * scale, number), max(high * scale, number)
    return Value(number, take.unit or cell.unit, shown, interval, samples, cell=cell)


def _on_curve(take: Take, curve: Curve, unit: str) -> Value:
    if take.at == "any":
        heights = np.array([y for _, y in curve if not math.isnan(y)])
        return Value(_summary(take, heights), unit, samples=heights, curve=curve)
    if take.at == "recovery":
        raise ValueError(f"a recovery needs along = '{READING}'")
    if take.at == "peak":
        return Value(max(curve, key=lambda point: point[1])[0])
    last = max(x for x, _ in curve)
    height = next((y for x, y in curve if x == (last if take.at == "last" else take.at)), None)
    if height is None:
        raise NotMeasured(f"the series has no point at {take.along} {take.at:,.0f}")
    return Value(height, unit)


def _from_readings(selection: Selection) -> Value | None:
    take = selection.take
    if not (record := readings.record_of(selection)):
        return None
    if take.at == "recovery":
        scale = _scale(selection, "ns", record.params)
        return Value(readings.recovery_of(record, take.metric) * scale, take.unit or "ns")
    scale = _scale(selection, stored_unit(take.unit), record.params)
    return _on_curve(take, readings.curve_of(record, take.metric, scale), take.unit)


def _from(selection: Selection) -> Value | None:
    take = selection.take
    if take.probe:
        if not (results := selection.probes()):
            return None
        result = only(results)
        if result.outcome not in ("exposed", "contained"):
            raise NotMeasured(f"{take.probe}: {result.evidence}")
        if take.answer and take.answer not in result.answers:
            raise NotMeasured(f"{take.probe} did not record '{take.answer}'")
        word = result.outcome if not take.answer else "yes" if result.answers[take.answer] else "no"
        return Value(text=take.words.get(word, word))
    if take.count:
        if not (counted := selection.counted()):
            return None
        planned = only(counted)
        return Value(planned.counts[take.count] * _times(take, planned.params), take.unit)
    if take.along == READING:
        return _from_readings(selection)
    if take.along and take.along != SAMPLE:
        if not (records := selection.series()):
            return None
        record = only(records)
        scale = _scale(selection, stored_unit(take.unit), record.params)
        # Where a series stands still, as when a fill is held, its first point there counts.
        points: dict[float, float] = {}
        for point in (each for each in record.series if {take.along, take.metric} <= each.keys()):
            points.setdefault(point[take.along], point[take.metric] * scale)
        return _on_curve(take, list(points.items()), take.unit)
    if not (cells := selection.cells()):
        return None
    cell = only(cells)
    value = _statistic(selection, cell)
    if take.along:
        first_process = next(map(len, cell.repeats.values()), None)
        heights = value.samples[:first_process].tolist()
        along = _on_curve(take, list(enumerate(heights, 1)), value.unit)
        return replace(along, interval=_UNBOUNDED)
    return value


def _plain(paper: Paper, take: Take) -> Value:
    for selection in selections(paper, take):
        if value := _from(selection):
            return replace(value, sources=(selection.source,))
    raise not_measured(paper, take)


def _ends(value: Value) -> Interval:
    """A count, or a point of one record's series, is taken as it is."""
    return value.interval or (value.number or 0, value.number or 0)


def _ratio_interval(one: Value, other: Value, ratio: float, of_means: bool) -> Interval | None:
    """Means of one run are paired by round. For the rest it is wider than it need be."""
    if not (one.interval or other.interval):
        return None
    if _UNBOUNDED in (one.interval, other.interval):
        return _UNBOUNDED
    if not (of_means and one.cell and other.cell):
        (low, high), (other_low, other_high) = _ends(one), _ends(other)
        return low / other_high, high / other_low if other_low > 0 else math.inf
    analysis = one.sources[0].analysis
    is_paired = analysis is other.sources[0].analysis and analysis.manifest.paired
    is_paired &= np.array_equal(one.cell.rounds, other.cell.rounds)
    sides = pairs(one.cell, other.cell) if is_paired else (one.cell.values, other.cell.values)
    comparison = ratio_of_means(*sides, is_paired=is_paired)
    interval = replace(comparison, ratio=ratio).interval if comparison else None
    return interval or _UNBOUNDED


def _crowding(*sides: Value) -> float:
    """How far a crowded machine's scheduler may have moved the logarithm of their ratio."""
    doubts = (doubt_of(side.sources[0].analysis, side.cell) for side in sides if side.cell)
    return float(ndtri(1 - ALPHA / 2)) * max(doubts, default=0)


def _other_side(paper: Paper, take: Take) -> Take:
    against = take.against or Take(configuration=paper.baseline)
    # A configuration comes with its own mechanism.
    return take.over(Take(mechanism="") if against.configuration else None, against)


def _compared(paper: Paper, take: Take) -> Value:
    one = _plain(paper, take)
    other_take = _other_side(paper, take)
    other = _plain(paper, other_take)
    sources = one.sources + other.sources
    if one.number is None or other.number is None:
        raise ValueError("only numbers can be compared")
    if any(side.cell and side.cell.same_work is False for side in (one, other)):
        raise NotMeasured("the two sides did different work")
    if one.sources[0].analysis.manifest.host != other.sources[0].analysis.manifest.host:
        raise NotMeasured("the two sides ran on different machines")
    leeway = math.exp(_crowding(one, other))
    if take.compare == "difference":
        (low, high), (other_low, other_high) = _ends(one), _ends(other)
        widest = low / leeway - other_high, high * leeway - other_low
        known = widest if one.interval or other.interval else None
        return Value(one.number - other.number, one.unit, interval=known, sources=sources)
    if other.number <= 0:
        raise NotMeasured("the side to compare with is not above zero")
    ratio = one.number / other.number
    is_rate = one.cell and one.cell.info.better == "higher"
    slope, start, unit = {
        "ratio": (1, 0, "\N{MULTIPLICATION SIGN}"),
        "overhead": (100, -100, "%"),
        "loss": (-100, 100, "%"),
        "cost": (-100, 100, "%") if is_rate else (100, -100, "%"),
    }[take.compare]
    of_means = _is_mean(take) and _is_mean(other_take)
    interval = None
    if ends := _ratio_interval(one, other, ratio, of_means):
        low, high = sorted(start + slope * end for end in (ends[0] / leeway, ends[1] * leeway))
        interval = low, high
    return Value(start + slope * ratio, unit, interval=interval, sources=sources)


def value_of(paper: Paper, take: Take) -> Value:
    """Raises ValueError for a fault of the layout."""
    is_figure = take.experiment and (take.metric or take.count)
    if not (is_figure or take.probe or take.assessed or take.needs):
        raise ValueError("it names no experiment and metric, no probe, and nothing that it needs")
    if take.assessed and take.compare:
        raise ValueError("an assessment's counts cannot be compared: `of` gives a percentage")
    try:
        if take.assessed:
            return Value(assessed(paper, take.assessed), "%" if take.assessed.of else take.unit)
        return _compared(paper, take) if take.compare else _plain(paper, take)
    except Unfilled as reason:
        return Value(missing=str(reason), lack=reason.lack)
    except NotMeasured as reason:
        return Value(missing=str(reason))
