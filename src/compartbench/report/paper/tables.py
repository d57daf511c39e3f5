"""A grid as a table: under each of our rows, the published one and the difference."""

from collections.abc import Iterator, Sequence

from compartbench.paper.grid import Grid, Place
from compartbench.paper.layout import Item
from compartbench.paper.published import EQUAL, difference, in_digits_of
from compartbench.paper.sources import Paper
from compartbench.report.document import Table, Toned
from compartbench.report.paper import wording

Row = Sequence[str | Toned]


def _beside(title: str, places: Sequence[Place], credit: str) -> Iterator[Row]:
    is_measured = not all(place.value.missing for place in places)
    is_published = any(place.published for place in places)
    if is_measured or not is_published:
        ours = (in_digits_of(place.value, place.published) for place in places)
        yield [title, wording.labelled("here", places), *ours]
    if is_published:
        theirs = (place.published.text if place.published else "-" for place in places)
        yield ["" if is_measured else title, *(Toned(text, "muted") for text in (credit, *theirs))]
    gaps = [difference(place.value, place.published) for place in places]
    if any(gaps):
        toned = (Toned(gap, "good" if gap == EQUAL else "muted") for gap in gaps)
        yield ["", Toned("difference", "muted"), *toned]


def _with_unit(title: str, unit: str) -> str:
    return ", ".join(filter(None, (title, unit)))


def table_of(paper: Paper, item: Item, grid: Grid, folded: bool = False) -> Table:
    """Units stand in the headings of the columns or, where those mix them, of the rows."""
    units = [wording.shared_unit(paper, grid.column(n)) for n in range(len(grid.columns))]
    columns = [_with_unit(line.title, unit) for line, unit in zip(grid.columns, units, strict=True)]
    rows: list[Row] = []
    for line, places in zip(grid.rows, grid.places, strict=True):
        unitless = [place for place, unit in zip(places, units, strict=True) if not unit]
        title = _with_unit(line.title, wording.shared_unit(paper, unitless))
        rows += _beside(title, places, "published")
    is_published = any(place.published for place in grid)
    caption = f"{wording.caption(item, grid)}. {wording.method([grid])}".strip()
    if is_published:
        caption += f" Published values: {paper.layout.credit}."
    numeric = range(2, 2 + len(columns))
    return Table(caption, [item.heading, "Source", *columns], rows, numeric, folded)
