"""One line for each mechanism: what it adds, in absolute and relative terms."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from compartbench.analysis.model import Analysis, Cell
from compartbench.analysis.settling import seconds_to_settle
from compartbench.analysis.shapes import HeavyTail, TwoGroups, hidden_shape
from compartbench.analysis.statistics import Comparison
from compartbench.report import phrases
from compartbench.units import show, show_seconds

MOST_EFFECTS = 3
MOST_NAMED = 2
# A real cost within the margin is still told, from this size on.
SMALLEST_TOLD = 0.003
LIKELY = 1.1


@dataclass(frozen=True)
class _Effect:
    cell: Cell
    comparison: Comparison
    name: str
    # The baseline's median, run apart.
    usual: float

    @property
    def is_dearer(self) -> bool:
        return (self.comparison.ratio > 1) == (self.cell.info.better == "lower")

    @property
    def is_real(self) -> bool:
        each = self.comparison
        is_small_cost = each.significant and self.is_dearer and each.size >= SMALLEST_TOLD
        return each.verdict in ("worse", "better") or (each.verdict == "same" and is_small_cost)

    @property
    def bounds(self) -> tuple[float, float]:
        return self.comparison.interval or (self.comparison.ratio, self.comparison.ratio)

    @property
    def worst(self) -> float:
        """The dearer end of the interval, turned so that above 1 is dearer."""
        return self.bounds[1] if self.cell.info.better == "lower" else 1 / self.bounds[0]

    @property
    def best(self) -> float:
        return self.bounds[0] if self.cell.info.better == "lower" else 1 / self.bounds[1]

    @property
    def rank(self) -> tuple[bool, float]:
        """Memory comes after time, since a tiny program's doubles at little cost."""
        return self.cell.unit == "B", -self.comparison.size


def _called(analysis: Analysis, cell: Cell) -> str:
    """Such as `a launch`, with the parameters that tell it from the run's other figures."""
    if not (name := cell.info.called):
        return analysis.name(cell)
    telling = {}
    for key, value in cell.params.items():
        if f"{{{key}}}" in name:
            name = name.replace(f"{{{key}}}", analysis.show_param(cell.experiment, key, value))
        elif key in analysis.varying.get(cell.experiment, ()):
            telling[key] = value
    return (
        f"{name} with {analysis.show_params(cell.experiment, telling, every=True)}"
        if telling
        else name
    )


def _is_told(analysis: Analysis, cell: Cell) -> bool:
    """Where nobody chose the headline figures, any figure may be the one that matters."""
    metrics = analysis.manifest.experiments[cell.experiment].metrics.values()
    verdict = cell.versus_baseline.verdict if cell.versus_baseline else None
    is_unranked = not any(each.headline for each in metrics) and not cell.info.rate_of
    return analysis.is_headline(cell) or (is_unranked and verdict == "worse")


def _relative(ratio: float) -> str:
    if ratio >= 2:
        return f"{phrases.number(ratio)}\N{MULTIPLICATION SIGN}"
    return f"{'+' if ratio > 1 else '-'}{phrases.share(abs(ratio - 1))}"


def _change(effect: _Effect) -> tuple[str, str]:
    """A verb, and the rest."""
    ratio = effect.comparison.ratio
    amount = show(abs(effect.usual * (ratio - 1)), effect.cell.unit)
    relative = _relative(ratio) + (", in rare bursts" if effect.comparison.has_bursts else "")
    if effect.cell.info.better == "higher":
        return "raises" if ratio > 1 else "cuts", f"{effect.name} by {amount} ({relative})"
    if ratio > 1:
        return "adds", f"{amount} to {effect.name} ({relative})"
    return "saves", f"{amount} of {effect.name} ({relative})"


def _changes(effects: Sequence[_Effect]) -> Iterator[str]:
    by_verb: dict[str, list[str]] = {}
    for verb, rest in map(_change, effects[:MOST_EFFECTS]):
        by_verb.setdefault(verb, []).append(rest)
    yield from (f"{verb} {phrases.listing(rests)}" for verb, rests in by_verb.items())
    if smaller := effects[MOST_EFFECTS:]:
        told = [f"{each.name} {_relative(each.comparison.ratio)}" for each in smaller]
        more = f" and {len(told) - MOST_NAMED} more" if len(told) > MOST_NAMED else ""
        yield f"also {', '.join(told[:MOST_NAMED])}{more}"


def _names(effects: Sequence[_Effect], of: int) -> str:
    if len(effects) <= MOST_NAMED:
        return phrases.listing([each.name for each in effects])
    return f"all {of} figures" if len(effects) == of else f"{len(effects)} of {of} figures"


def _rounded_up(share: float) -> str:
    step = 0.001 if share < 0.1 else 0.01
    return phrases.share(max(1, math.ceil(share / step)) * step)


def _bound(analysis: Analysis, effects: Sequence[_Effect], of: int) -> str:
    worst = max(each.worst for each in effects)
    word = "slower" if all(each.cell.unit.endswith("s") for each in effects) else "worse"
    if worst <= 1:
        bound = f"no {word}"
    else:
        bound = f"at most {_relative(worst) if worst >= 2 else _rounded_up(worst - 1) + ' ' + word}"
    # Figures of one launch settle together.
    waits: dict[tuple[str, str], float] = {}
    for each in effects:
        seconds, point = seconds_to_settle(analysis, each.cell) or 0, each.cell.figure[:2]
        waits[point] = max(waits.get(point, 0), seconds)
    wait = sum(waits.values())
    advice = f" (about {show_seconds(max(wait, 1))} more would settle it)" if wait else ""
    return f"{_names(effects, of)} {bound}{advice}"


def _shape(analysis: Analysis, effect: _Effect) -> str | None:
    cell = effect.cell
    match hidden_shape(analysis, cell):
        case HeavyTail(count, typical, means):
            return (
                f"{effect.name} has a heavy tail: {count} of {cell.n} samples take about "
                f"{show(typical, cell.unit)}, so its mean is {_relative(means)}"
            )
        case TwoGroups(count, low, high):
            return (
                f"{effect.name} has two groups of times: {cell.n - count} samples near "
                f"{show(low, cell.unit)} and {count} near {show(high, cell.unit)}"
            )
    return None


def _parts(analysis: Analysis, effects: Sequence[_Effect]) -> Iterator[str]:
    real = [each for each in effects if each.is_real]
    rest = {
        verdict: [e for e in effects if not e.is_real and e.comparison.verdict == verdict]
        for verdict in ("same", "unsure", None)
    }
    # One that is clear by itself, and unsure only as one of many tests, is too large to bury.
    likely = [each for each in rest["unsure"] if each.best > LIKELY]
    unsure = [each for each in rest["unsure"] if each not in likely]
    yield from _changes(real)
    yield from (f"probably {' '.join(_change(each))}" for each in likely[:MOST_NAMED])
    yield from [shape for each in effects if (shape := _shape(analysis, each))][:1]
    if same := rest["same"]:
        widest = max(abs(bound - 1) for each in same for bound in each.bounds)
        yield f"{_names(same, len(effects))} within {_rounded_up(widest)}"
    if unsure := unsure + likely[MOST_NAMED:]:
        yield _bound(analysis, unsure, len(effects))
    if unjudged := rest[None]:
        largest = f"{unjudged[0].name}, {_relative(unjudged[0].comparison.ratio)}"
        yield f"too few samples for a verdict (the largest difference: {largest})"


def _effects(analysis: Analysis, cells: Sequence[Cell]) -> list[_Effect]:
    effects = []
    for cell in cells:
        base = analysis.figures[cell.figure][0]
        if cell.versus_baseline and cell.same_work is not False and _is_told(analysis, cell):
            usual = base.median or base.mean
            effects.append(_Effect(cell, cell.versus_baseline, _called(analysis, cell), usual))
    return sorted(effects, key=lambda each: each.rank)


def cost_lines(analysis: Analysis) -> list[str]:
    """The mechanism with the largest effect comes first."""
    ranked = []
    for name, info in analysis.mechanisms.items():
        cells = [cell for cell in analysis.cells if cell.mechanism == name]
        effects = _effects(analysis, cells)
        parts = list(_parts(analysis, effects))
        if any(cell.same_work is False for cell in cells):
            parts.insert(
                0, f"did other work than {analysis.baseline}, so its times are no overhead"
            )
        rank = next((each.rank for each in effects if each.is_real), (True, 0.0))
        if parts and not info.is_control:
            ranked.append((rank, f"{analysis.titled(name)}: {'; '.join(parts)}."))
    return [line for _, line in sorted(ranked, key=lambda pair: pair[0])]
