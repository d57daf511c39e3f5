"""A grid as a table: under each of our rows, the published one and the difference."""

from collections.abc import Iterator, Sequence

from compartbench.paper.grid import Grid, Place
from compartbench.paper.layout import Item
from compartbench.paper.published import EQUAL, difference, in_digits_of
from compartbench.paper.sources import Paper
from compartbench.report.document import Table, Toned
from compartbench.report.paper import wording

Row = Sequence[str | Toned]


def _ours(place: Place, unit: str) -> str:
    digits = in_digits_of(place.value, place.published)
    return digits if place.value.number is None else f"{digits} {unit}".strip()


def _here(places: Sequence[Place], units: Sequence[str]) -> Row:
    """A label such as `modelled` stands once if all the row has it, and else by each value."""
    measured = (place for place in places if not place.value.missing)
    shown = list(map(_ours, places, units))
    if len({frozenset(wording.labels(place.value.sources)) for place in measured}) <= 1:
        return [wording.labelled("here", places), *shown]
    own = (wording.labelled(text, [place]) for text, place in zip(shown, places, strict=True))
    return ["here", *own]


def _beside(title: str, places: Sequence[Place], units: Sequence[str]) -> Iterator[Row]:
    """`units` has, for each place, the unit that no heading gives."""
    is_measured = not all(place.value.missing for place in places)
    is_published = any(place.published for place in places)
    if is_measured or not is_published:
        yield [title, *_here(places, units)]
    if is_published:
        theirs = (place.published.text if place.published else "-" for place in places)
        muted = (Toned(text, "muted") for text in ("published", *theirs))
        yield ["" if is_measured else title, *muted]
    gaps = [difference(place.value, place.published) for place in places]
    if any(gaps):
        toned = (Toned(gap, "good" if gap == EQUAL else "muted") for gap in gaps)
        yield ["", Toned("difference", "muted"), *toned]


def _with_unit(title: str, unit: str) -> str:
    return ", ".join(filter(None, (title, unit)))


def table_of(paper: Paper, item: Item, grid: Grid, folded: bool = False) -> Table:
    """A unit stands in the heading of its column, or else of its row, or else by its number."""
    units = [wording.shared_unit(paper, grid.column(n)) for n in range(len(grid.columns))]
    columns = [_with_unit(line.title, unit) for line, unit in zip(grid.columns, units, strict=True)]
    rows: list[Row] = []
    for line, places in zip(grid.rows, grid.places, strict=True):
        unitless = [place for place, unit in zip(places, units, strict=True) if not unit]
        of_row = wording.shared_unit(paper, unitless)
        unsaid = [
            "" if of_column or of_row else wording.unit_of(paper, place)
            for place, of_column in zip(places, units, strict=True)
        ]
        rows += _beside(_with_unit(line.title, of_row), places, unsaid)
    is_published = any(place.published for place in grid)
    caption = f"{wording.caption(item, grid)}. {wording.method([grid])}".strip()
    if is_published:
        caption += f" Published values: {paper.layout.credit}."
    numeric = range(2, 2 + len(columns))
    return Table(caption, [item.heading, "Source", *columns], rows, numeric, folded)
