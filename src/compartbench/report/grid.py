"""Lays a table out for a terminal, so that no line is wider than the console."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from compartbench.report.document import Table, Toned
from compartbench.terminal_text import harmless

_STYLES = {"good": "blue", "bad": "dark_orange3", "unsure": "dim", "muted": "dim"}
_STYLES |= {"mixed": "yellow", "": ""}
_GAP = "  "
# A longer word, such as a path, may be broken.
_LONGEST_WHOLE_WORD = 32
_LEAST_FIRST_COLUMN = 4


def _texts(table: Table, column: int) -> list[str]:
    return [table.columns[column], *(harmless(str(row[column])) for row in table.rows)]


def _longest(pieces: Iterator[str]) -> int:
    return max([1, *map(cell_len, pieces)])


def _full_width(table: Table, column: int) -> int:
    return _longest(line for text in _texts(table, column) for line in text.splitlines())


def _least_width(table: Table, column: int) -> int:
    words = (word for text in _texts(table, column) for word in text.split())
    return min(_longest(words), _LONGEST_WHOLE_WORD)


def _total(widths: Sequence[int], gap: str = _GAP) -> int:
    return sum(widths) + len(gap) * (len(widths) - 1)


def _column_groups(table: Table, room: int) -> list[list[int]]:
    """Columns that cannot stand side by side go on below, after the first column again."""
    least = [_least_width(table, column) for column in range(len(table.columns))]
    groups = [[0]]
    for column in range(1, len(least)):
        if len(groups[-1]) > 1 and _total([least[each] for each in (*groups[-1], column)]) > room:
            groups.append([0])
        groups[-1].append(column)
    return groups


def _widths(table: Table, columns: Sequence[int], room: int) -> list[int]:
    """Narrows the widest column first, and breaks words only if nothing else helps."""
    widths = [min(_full_width(table, column), room) for column in columns]
    for least in ([_least_width(table, column) for column in columns], [1] * len(columns)):
        while _total(widths) > room:
            narrowable = [place for place, width in enumerate(widths) if width > least[place]]
            if not narrowable:
                break
            widths[max(narrowable, key=lambda place: widths[place])] -= 1
    return widths


def wrapped(console: Console, text: Text, width: int) -> list[Text]:
    lines = list(text.wrap(console, width, overflow="fold"))
    for line in lines:
        line.rstrip()
    return lines


def _row_lines(
    console: Console,
    cells: Sequence[Text],
    widths: Sequence[int],
    to_right: Sequence[bool],
    gap: str = _GAP,
) -> Iterator[Text]:
    columns = [wrapped(console, cell, width) for cell, width in zip(cells, widths, strict=True)]
    for pieces in zip_longest(*columns, fillvalue=Text()):
        padded = [piece.copy() for piece in pieces]
        for piece, width, right in zip(padded, widths, to_right, strict=True):
            piece.align("right" if right else "left", width)
        line = Text(gap).join(padded)
        line.rstrip()
        yield line


def _styled(cell: str | Toned) -> Text:
    return Text(harmless(str(cell)), _STYLES[cell.tone] if isinstance(cell, Toned) else "")


def _rule(console: Console, width: int) -> Text:
    return Text(("-" if console.options.ascii_only else "─") * width)


def _dense_widths(table: Table, room: int) -> list[int] | None:
    """The first column takes what the others leave, unless that is next to nothing."""
    others = [_least_width(table, column) for column in range(1, len(table.columns))]
    left = room - _total([0, *others], " ")
    return [min(left, _full_width(table, 0)), *others] if left >= _LEAST_FIRST_COLUMN else None


def _dense_lines(console: Console, table: Table, widths: Sequence[int]) -> Iterator[Text]:
    """A name that is too long for its column gets a line of its own."""
    to_right = [column in table.numeric for column in range(len(widths))]
    headings = [Text(harmless(each), "bold") for each in table.columns]
    if headings[0].cell_len > widths[0]:
        headings[0] = Text()
    yield from _row_lines(console, headings, widths, to_right, " ")
    yield _rule(console, _total(widths, " "))
    for row in table.rows:
        name, *cells = map(_styled, row)
        if name.cell_len > widths[0]:
            yield from wrapped(console, name, console.width)
            name = Text()
        yield from _row_lines(console, [name, *cells], widths, to_right, " ")
    yield Text()


def table_lines(console: Console, table: Table) -> Iterator[Text]:
    if table.caption:
        yield from wrapped(console, Text(harmless(table.caption), "italic"), console.width)
    if table.dense and (dense := _dense_widths(table, console.width)):
        yield from _dense_lines(console, table, dense)
        return
    for columns in _column_groups(table, console.width):
        widths = _widths(table, columns, console.width)
        to_right = [column in table.numeric for column in columns]
        headings = [Text(harmless(table.columns[column]), "bold") for column in columns]
        yield from _row_lines(console, headings, widths, to_right)
        yield _rule(console, _total(widths))
        for row in table.rows:
            yield from _row_lines(console, [_styled(row[c]) for c in columns], widths, to_right)
        yield Text()
