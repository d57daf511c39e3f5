"""Writes text and tables as LaTeX that needs only booktabs, array and longtable."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from compartbench.report.document import Table

# Under pdfLaTeX, a character that its fonts lack is shown by its code point.
CHARACTER_MACRO = (
    r"\providecommand\cbchar[2]{\ifdefined\Umathcode#2\else{\scriptsize[U+#1]}\fi}" + "\n"
)
_MATH = {
    "µ": r"\mu",
    "\N{GREEK SMALL LETTER MU}": r"\mu",
    "\N{MULTIPLICATION SIGN}": r"\times",
    "\N{MINUS SIGN}": "-",
    "±": r"\pm",
    "≤": r"\leq",
    "≥": r"\geq",
    "≈": r"\approx",
    "→": r"\rightarrow",
    "·": r"\cdot",
    "°": r"{}^\circ",
    "\\": r"\backslash",
    "~": r"\sim",
}
_ESCAPES = {
    **{character: f"\\{character}" for character in "&%#_{}"},
    **{character: f"\\ensuremath{{{name}}}" for character, name in _MATH.items()},
    # The typewriter font has these in their ASCII places, in every font encoding.
    **{character: f"\\texttt{{\\char{ord(character)}}}" for character in '"^`$'},
    # A bracket or a star at the start of a row would be read as an argument of the line break.
    **{character: f"{{{character}}}" for character in "[]*"},
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "\N{EN DASH}": r"\textendash{}",
    "\N{EM DASH}": r"\textemdash{}",
    "…": r"\ldots{}",
    "ß": r"\ss{}",
    "ø": r"\o{}",
}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))
_LONG_WORD = 20
# Widths are in digits: what a line holds in each size of type, and the gap between two columns.
_LINES = {"footnotesize": 112, "scriptsize": 120}
_GAP = 1.8
_WIDTHS = dict.fromkeys(" .,:;()-ijlftr'", 0.7) | dict.fromkeys(
    "ABCDEFGHKLMNOPQRSTUVWXYZmw%&<>=+\N{MULTIPLICATION SIGN}", 1.6
)


def _character(character: str) -> str:
    if character in _ESCAPES:
        return _ESCAPES[character]
    if character.isascii() and character.isprintable():
        return character
    parts = unicodedata.normalize("NFD", character)
    if parts[0].isascii() and parts[1:] in _ACCENTS:
        return f"\\{_ACCENTS[parts[1:]]}{{{parts[0]}}}"
    return f"\\cbchar{{{ord(character):04X}}}{{{character if character.isprintable() else ''}}}"


def escape(text: str) -> str:
    words = []
    for word in unicodedata.normalize("NFC", text).split():
        # Paths and checksums must be able to wrap.
        pieces = re.findall(r"[^/,_=-]{0,7}.", word) if len(word) > _LONG_WORD else [word]
        words.append(r"\allowbreak{}".join("".join(map(_character, piece)) for piece in pieces))
    # Two hyphens, commas or quotes would become one sign.
    return re.sub(r"([-,'])(?=\1)", r"\1{}", " ".join(words))


def _width(text: str) -> float:
    return sum(_WIDTHS.get(c, 1.05 if c.isascii() or c == "µ" else 3) for c in text) + _GAP


@dataclass(frozen=True)
class _Column:
    texts: Sequence[str]
    numeric: bool

    @cached_property
    def widths(self) -> tuple[float, float, float]:
        """When it wraps at every space, when short cells stay whole, and when nothing wraps."""
        words = {word[:_LONG_WORD] for text in self.texts for word in text.split()}
        least = max(map(_width, words), default=_GAP)
        short = [text for text in self.texts[1:] if len(text) <= (24 if self.numeric else 10)]
        comfortable = max([least, *map(_width, set(short))])
        return least, comfortable, max([comfortable, *map(_width, set(self.texts))])


def _parts(columns: Sequence[_Column]) -> list[list[_Column]]:
    """Columns in groups that fit the page, each led by those that name the rows."""
    named = 2 if len(columns) > 2 and not columns[1].numeric and columns[2].numeric else 1
    parts = [list(columns[:named])]
    for column in columns[named:]:
        if sum(each.widths[0] for each in [*parts[-1], column]) > _LINES["scriptsize"]:
            parts.append(list(columns[:named]))
        parts[-1].append(column)
    return parts


def _unwrapped(columns: Sequence[_Column]) -> tuple[str, str]:
    return "footnotesize", "".join("r" if column.numeric else "l" for column in columns)


def _layout(columns: Sequence[_Column]) -> tuple[str, str]:
    """The size of type, and the specification of the columns."""
    _, comfortable, natural = (sum(c.widths[tier] for c in columns) for tier in range(3))
    if natural <= _LINES["footnotesize"]:
        return _unwrapped(columns)
    size = "footnotesize" if comfortable < 0.75 * _LINES["footnotesize"] else "scriptsize"
    line = _LINES[size]
    tier = int(comfortable <= line)
    # A very long cell does not get all the room.
    wants = [min(column.widths[tier + 1] - column.widths[tier], 40) for column in columns]
    spare = (line - sum(column.widths[tier] for column in columns)) / max(sum(wants), 1)
    return size, "".join(
        f">{{\\ragged{'left' if column.numeric else 'right'}\\arraybackslash}}"
        f"p{{\\dimexpr{(column.widths[tier] + want * spare) / line:.3f}\\linewidth-2\\tabcolsep}}"
        for column, want in zip(columns, wants, strict=True)
    )


def _part(columns: Sequence[_Column], caption: str, environment: str, wraps: bool = True) -> str:
    rows = zip(*(column.texts for column in columns), strict=True)
    head, *body = (" & ".join(map(escape, row)) + r" \\" for row in rows)
    size, layout = _layout(columns) if wraps else _unwrapped(columns)
    top = [r"\toprule", head, r"\midrule"]
    if environment == "longtable":
        title = [f"\\caption{{{escape(caption)}}} \\\\"] if caption else []
        top = [*title, *top, r"\endfirsthead", *top, r"\endhead"]
    lines = [
        f"{{\\{size}\\setlength\\tabcolsep{{3.5pt}}%",
        f"\\begin{{{environment}}}{{@{{}}{layout}@{{}}}}",
        *top,
        *body,
        r"\bottomrule",
        f"\\end{{{environment}}}}}",
    ]
    return "\n".join(lines) + "\n"


def _columns(table: Table) -> list[_Column]:
    columns = [
        _Column([name, *(str(row[index]) for row in table.rows)], index in table.numeric)
        for index, name in enumerate(table.columns)
    ]
    # Paper has no room for a column of dashes.
    return [column for column in columns if set(column.texts[1:]) != {"-"}] or columns


def tabular(table: Table, environment: str) -> str:
    """`environment` is longtable, which breaks across pages, or tabular, which fits in a float."""
    return "\n".join(_part(part, table.caption, environment) for part in _parts(_columns(table)))


def unbroken_tabular(table: Table) -> str:
    """In one piece and at its natural width, however wide that is."""
    return _part(_columns(table), table.caption, "tabular", wraps=False)
