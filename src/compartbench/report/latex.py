"""Writes text and tables as LaTeX that needs only booktabs, array and longtable."""

import re
import unicodedata
from collections.abc import Sequence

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
# What a line of the report holds at \footnotesize, and what a gap between columns takes of it.
_LINE_CHARACTERS = 108
_GAP = 2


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


def _widths(rows: Sequence[Sequence[str]], column: int, numeric: bool) -> tuple[int, int]:
    """The least that a column needs when it wraps, and what it needs when it does not."""
    texts = [row[column] for row in rows]
    longest_word = max((len(word) for text in texts for word in text.split()), default=1)
    least = min(longest_word, _LONG_WORD)
    if numeric:
        least = max([least, *(min(len(text), _LONG_WORD + 4) for text in texts[1:])])
    return least + _GAP, max(least, *map(len, texts)) + _GAP


def _parts(least: Sequence[int]) -> list[list[int]]:
    """Columns in groups that fit the page, each led by the first column."""
    parts = [[0]]
    for column in range(1, len(least)):
        if sum(least[each] for each in parts[-1]) + least[column] > _LINE_CHARACTERS:
            parts.append([0])
        parts[-1].append(column)
    return parts


def _layout(widths: Sequence[tuple[int, int]], numeric: Sequence[bool]) -> str:
    least, natural = (sum(each) for each in zip(*widths, strict=True))
    if natural <= _LINE_CHARACTERS:
        return "".join("r" if right else "l" for right in numeric)
    # A very long cell does not get all the room.
    wants = [min(high - low, 40) for low, high in widths]
    spare = (_LINE_CHARACTERS - least) / max(sum(wants), 1)
    return "".join(
        f">{{\\ragged{'left' if right else 'right'}\\arraybackslash}}"
        f"p{{\\dimexpr{(low + want * spare) / _LINE_CHARACTERS:.3f}\\linewidth-2\\tabcolsep}}"
        for (low, _), want, right in zip(widths, wants, numeric, strict=True)
    )


def tabular(table: Table, environment: str) -> str:
    """`environment` is longtable, which breaks across pages, or tabular, which fits in a float."""
    rows = [[str(cell) for cell in row] for row in (table.columns, *table.rows)]
    numeric = [column in table.numeric for column in range(len(table.columns))]
    widths = [_widths(rows, column, right) for column, right in enumerate(numeric)]
    written = []
    for part in _parts([low for low, _ in widths]):
        head, *body = (" & ".join(escape(row[column]) for column in part) + r" \\" for row in rows)
        layout = _layout([widths[column] for column in part], [numeric[column] for column in part])
        long = environment == "longtable"
        caption = [f"\\caption{{{escape(table.caption)}}} \\\\"] if long and table.caption else []
        top = [r"\toprule", head, r"\midrule\relax" if not long else r"\midrule"]
        lines = [
            f"\\begin{{{environment}}}{{@{{}}{layout}@{{}}}}",
            *([*caption, *top, r"\endfirsthead", *top, r"\endhead\relax"] if long else top),
            *body,
            r"\bottomrule",
            f"\\end{{{environment}}}",
        ]
        written.append("\n".join(lines))
    return "{\\footnotesize\\setlength\\tabcolsep{4pt}%\n" + "\n\n".join(written) + "}\n"
