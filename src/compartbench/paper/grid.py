"""An item's rows and columns, with our value and the published one in each place."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress

from compartbench.experiments.params import Value as Param
from compartbench.paper.layout import MOST_LINES, Item, Line, Take
from compartbench.paper.published import Published, read_published
from compartbench.paper.selecting import fits, parsed
from compartbench.paper.sources import Paper
from compartbench.paper.values import Value, value_of

MOST_PLACES = 5_000


@dataclass(frozen=True)
class Place:
    take: Take
    value: Value
    published: Published | None


@dataclass(frozen=True)
class Grid:
    """A table, or one panel of a figure."""

    title: str
    rows: Sequence[Line]
    columns: Sequence[Line]
    # Row by row.
    places: Sequence[Sequence[Place]]

    def column(self, index: int) -> list[Place]:
        return [row[index] for row in self.places]

    def __iter__(self) -> Iterator[Place]:
        return (place for row in self.places for place in row)


def _levels(paper: Paper, take: Take, name: str, published: Sequence[str]) -> dict[str, Param]:
    """By title, the values of a parameter that the runs have, and those that the paper has."""
    levels: dict[Param, str] = {}
    for analysis in paper.analyses:
        if take.experiment in analysis.manifest.experiments:
            levels |= {parsed(analysis, take.experiment, name, title): title for title in published}
    for analysis in paper.analyses:
        for cell in analysis.cells:
            if cell.experiment == take.experiment and name in cell.params:
                level = cell.params[name]
                if fits(analysis, take, cell.params):
                    levels.setdefault(level, analysis.show_param(take.experiment, name, level))
    if all(isinstance(level, int | float) for level in levels):
        levels = dict(sorted(levels.items()))
    return {title: level for level, title in levels.items()} or {t: t for t in published}


def expand(
    paper: Paper, take: Take, lines: Sequence[Line], published: Sequence[str] = ()
) -> list[Line]:
    """Gives each line a title, and makes several of one that has `each`."""
    expanded = []
    for line in lines or [Line()]:
        if not line.each:
            own = line.configuration and paper.title(line.configuration)
            title = line.title or line.mechanism or own or line.metric
            expanded.append(line.model_copy(update={"title": title}))
            continue
        unclaimed = [title for title in published if title not in (each.title for each in lines)]
        levels = _levels(paper, take.over(line), line.each, unclaimed)
        expanded += [
            line.model_copy(update={"title": title, "params": line.params | {line.each: level}})
            for title, level in levels.items()
        ] or [line]
    if len(expanded) > MOST_LINES:
        raise ValueError(f"more than the limit of {MOST_LINES} rows or columns")
    return expanded


def _require_own_titles(lines: Sequence[Line], what: str) -> None:
    """A published value, a record and a key for LaTeX each find their place by its titles."""
    for title, count in Counter(line.title for line in lines).items():
        if count > 1:
            raise ValueError(f"{count} {what} have the title '{title}': give each its own")


def _published(item: Item, rows: Sequence[Line], width: int) -> dict[str, list[Published | None]]:
    for title, cells in item.published.items():
        if title not in (row.title for row in rows):
            raise ValueError(f"it has published values for '{title}', but no such row")
        if len(cells) != width:
            raise ValueError(f"its published row '{title}' has {len(cells)} cells, not {width}")
    return {title: list(map(read_published, cells)) for title, cells in item.published.items()}


def _place(paper: Paper, take: Take, published: Published | None) -> Place:
    # What the paper printed is against its own baseline.
    is_moved = take.compare and not take.against and paper.baseline != paper.own_baseline
    return Place(take, value_of(paper, take), None if is_moved else published)


def _is_shown(paper: Paper, line: Line, places: Iterable[Place]) -> bool:
    is_spare = line.optional and all(place.value.missing for place in places)
    return not (is_spare or paper.leaves_out(line.configuration))


def _without_left_out(paper: Paper, grid: Grid) -> Grid:
    rows = [_is_shown(paper, line, grid.places[n]) for n, line in enumerate(grid.rows)]
    columns = [_is_shown(paper, line, grid.column(n)) for n, line in enumerate(grid.columns)]
    places = [list(compress(row, columns)) for row in compress(grid.places, rows)]
    kept = list(compress(grid.rows, rows)), list(compress(grid.columns, columns))
    return Grid(grid.title, *kept, places)


def grids(paper: Paper, item: Item) -> list[Grid]:
    """One for each panel. A published row runs through the columns of all panels."""
    panels = expand(paper, item.take, item.panels)
    takes = [item.take.over(panel) for panel in panels]
    columns = [expand(paper, take, item.columns) for take in takes]
    rows = [expand(paper, take, item.rows, list(item.published)) for take in takes]
    for what, groups in (("panels", [panels]), ("columns", columns), ("rows", rows)):
        for lines in groups:
            _require_own_titles(lines, what)
    if sum(len(r) * len(c) for r, c in zip(rows, columns, strict=True)) > MOST_PLACES:
        raise ValueError(f"more than the limit of {MOST_PLACES:,} values")
    every_row = [row for own in rows for row in own]
    published = {
        title: iter(cells)
        for title, cells in _published(item, every_row, sum(map(len, columns))).items()
    }
    made = []
    for panel, take, own_rows, own_columns in zip(panels, takes, rows, columns, strict=True):
        places = [
            [
                _place(
                    paper, take.over(row, column), next(published.get(row.title, iter(())), None)
                )
                for column in own_columns
            ]
            for row in own_rows
        ]
        grid = _without_left_out(paper, Grid(panel.title, own_rows, own_columns, places))
        if not (panel.optional and all(place.value.missing for place in grid)):
            made.append(grid)
    return made
