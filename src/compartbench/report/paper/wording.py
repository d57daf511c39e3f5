"""What must be said beside a layout's values: their unit, their origin, and why some are absent."""

from collections.abc import Iterable, Iterator, Sequence

from compartbench.paper.grid import Grid, Place
from compartbench.paper.layout import Item, Take
from compartbench.paper.sources import Paper, Source
from compartbench.paper.values import Value
from compartbench.report.document import Block, Paragraph
from compartbench.report.phrases import listing

_STATISTICS = {"mean-sd": "mean ± SD", "sd": "SD", "min": "least", "max": "greatest"}
_COMPARISONS = {
    "overhead": "% over",
    "loss": "% lost against",
    "cost": "% worse than",
    "ratio": "times",
}
_MOST_REASONS = 4


def caption(item: Item, grid: Grid | None = None) -> str:
    return f"{item.name}: {item.caption}" + (f" ({grid.title})" if grid and grid.title else "")


def labels(sources: Iterable[Source]) -> list[str]:
    return list(dict.fromkeys(label for source in sources for label in source.labels))


def labelled(title: str, places: Iterable[Place]) -> str:
    own = labels(source for place in places for source in place.value.sources)
    return f"{title} ({', '.join(own)})".strip() if own else title


def unit_of(paper: Paper, place: Place) -> str:
    take = place.take
    unit = _COMPARISONS.get(take.compare)
    if take.compare == "difference":
        unit = f"{take.unit or place.value.unit} over".strip()
    if not unit:
        return take.unit or place.value.unit
    other = take.against.configuration if take.against else paper.baseline
    return f"{unit} {paper.title(other)}" if other else unit.split()[0]


def shared_unit(paper: Paper, places: Iterable[Place]) -> str:
    """Empty if they differ."""
    units = {unit_of(paper, place) for place in places if place.value.number is not None}
    units = units or {unit_of(paper, place) for place in places}
    return units.pop() if len(units) == 1 else ""


def _statistic(take: Take) -> str:
    if take.percentile is not None:
        return "percentiles"
    return _STATISTICS.get(take.statistic, take.statistic)


def method(grids: Sequence[Grid]) -> str:
    """Such as `Mean ± SD of 100 samples.`"""
    places = [p for grid in grids for p in grid if p.value.cell and not p.take.along]
    counts = sorted({len(place.value.samples) for place in places})
    if not counts:
        return ""
    statistics = dict.fromkeys(_statistic(place.take) for place in places)
    amount = f"{counts[0]:,}" + (f" to {counts[-1]:,}" if len(counts) > 1 else "")
    text = f"{', '.join(statistics)} of {amount} sample{'s' * (counts[-1] > 1)}."
    return text[0].upper() + text[1:]


def _reasons(values: Sequence[Value]) -> list[str]:
    """Configurations that need the same thing share a clause."""
    titles: dict[str, list[str]] = {}
    for lack in dict.fromkeys(value.lack for value in values):
        if lack and lack.needs:
            titles.setdefault(lack.needs, []).append(lack.title)
    shared = [
        f"{listing(own)} need{'s' * (len(own) == 1)} {needs}" for needs, own in titles.items()
    ]
    rest = (v.missing.rstrip(".") for v in values if v.missing and not (v.lack and v.lack.needs))
    return [*shared, *dict.fromkeys(rest)]


def absences(grids: Sequence[Grid]) -> Iterator[Block]:
    places = [place for grid in grids for place in grid]
    reasons = _reasons([place.value for place in places])
    if reasons:
        lead = "Not measured here" if all(p.value.missing for p in places) else "Partly measured"
        more = "; and more" if len(reasons) > _MOST_REASONS else ""
        yield Paragraph(f"{lead}: {'; '.join(reasons[:_MOST_REASONS])}{more}.", "unsure")
