"""A report as plain blocks. Sections make them, and each format escapes and writes them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    import matplotlib.figure

TITLE = "What isolation costs, and what it stops"
Datum = str | float | None
Tone = Literal["", "good", "bad", "mixed", "unsure", "muted"]


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 2
    # Where the report is printed.
    new_page: bool = False


@dataclass(frozen=True)
class Paragraph:
    text: str
    tone: Tone = ""


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class Code:
    text: str


@dataclass(frozen=True)
class Toned:
    """A table cell with a colour. Its text alone must carry the meaning."""

    text: str
    tone: Tone

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Table:
    caption: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str | Toned]]
    # The columns that hold numbers, and align to the right.
    numeric: Sequence[int] = ()
    # Detail that HTML shows only on request.
    folded: bool = False
    # Its cells are single words, which a narrow page may cut to their first letters.
    matrix: bool = False
    # Its cells are short, and must stand side by side: a terminal sets them one space apart.
    dense: bool = False


@dataclass(frozen=True)
class Figure:
    caption: str
    # Called only by the formats that show figures.
    draw: Callable[[], "matplotlib.figure.Figure"]
    # What it plots, as a header and rows, for a CSV file beside it.
    data: Callable[[], Iterable[Sequence[Datum]]] | None = None


Block = Heading | Paragraph | Bullets | Code | Table | Figure
