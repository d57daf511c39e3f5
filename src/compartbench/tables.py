"""Reads CSV files as people save them, and keeps text as text in the ones that we write."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path

from compartbench.errors import InputError

MAX_FILE_MIB = 256
MAX_LINES = 4_000_000
MAX_COLUMNS = 1000
_HEADER_WITHIN = 50
_SEPARATORS = ",;\t|"
_EMPTY = {"", "-", "na", "n/a", "#n/a", "nan", "null", "none"}
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_UNIT = re.compile(r"[(\[]([^()\[\]]*)[)\]]\s*$")
_UNIT_ALONE = re.compile(r"[(\[]?([^\W\d_]{1,12}|[%°]\w?|-|)[)\]]?")
_QUANTITY = re.compile(r"([+-]?[\d.,][\d.,' ]{0,60}(?:e[+-]?\d{1,3})?) *([^\W\d_]*)")
# Spellings that only one decimal mark can explain. 1.234 and 1,234 prove nothing.
_PROOF = {
    mark: re.compile(
        rf"[+-]?(?![1-9]\d{{0,2}}[{mark}]\d{{3}}(?![\de]))"
        rf"(?:\d*|\d{{1,3}}(?:[{other}' ]\d{{3}})+)[{mark}]\d+(?:e[+-]?\d+)?(?: ?[^\W\d_]+)?"
        rf"|[+-]?\d{{1,3}}(?:[{other}]\d{{3}}){{2,}}",
        re.IGNORECASE,
    )
    for mark, other in (".,", ",.")
}
_WELL_FORMED = {
    mark: re.compile(rf"[+-]?(?:\d*|[1-9]\d{{0,2}}(?:[{other}' ]\d{{3}})+)(?:[{mark}]\d*)?(e.*)?")
    for mark, other in (".,", ",.")
}


def spreadsheet_text(text: str) -> str:
    """Text that a spreadsheet will not take for a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def from_spreadsheet_text(text: str) -> str:
    """Undoes `spreadsheet_text`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def plain(text: str) -> str:
    """For comparing keywords: lower case, with ordinary letters and spaces, and `u` for micro."""
    return " ".join(unicodedata.normalize("NFKC", text).lower().replace("μ", "u").split())


def key(text: str) -> str:
    """For comparing names: `Trial Num`, `trial_num` and `TrialNum` all give `trialnum`."""
    return "".join(filter(str.isalnum, plain(text)))


@dataclass(frozen=True)
class Column:
    index: int
    heading: str
    # For the heading `Write Time (ms)`, the name is `writetime` and the unit is `ms`.
    name: str
    unit: str


def _columns(headings: Sequence[str]) -> list[Column]:
    columns = []
    for index, heading in enumerate(headings):
        text = plain(heading[:200])
        unit = _UNIT.search(text)
        name = key(text[: unit.start()] if unit else text)
        columns.append(Column(index, heading.strip(), name, unit[1].strip() if unit else ""))
    while columns and not columns[-1].heading:
        columns.pop()
    return columns


@dataclass(frozen=True)
class CsvTable:
    """Rows are counted from 0. `lines` has the line of each in the file, for messages."""

    path: Path
    separator: str
    columns: Sequence[Column]
    rows: Sequence[Sequence[str]]
    lines: Sequence[int]

    def error(self, row: int, column: Column | None, cause: str) -> InputError:
        place = f", column '{column.heading[:80]}'" if column else ""
        return InputError(f"{self.path}: line {self.lines[row]}{place}: {cause}")

    def find(self, *names: str) -> Column | None:
        """The column that has one of these names, of which the earlier is preferred."""
        for name in names:
            found = [column for column in self.columns if column.name == key(name)]
            if len(found) > 1:
                raise InputError(f"{self.path}: two columns are named '{found[0].heading[:80]}'")
            if found:
                return found[0]
        return None

    def need(self, *names: str) -> Column:
        column = self.find(*names)
        if column is None:
            present = ", ".join(each.heading[:40] for each in self.columns[:20])
            raise InputError(f"{self.path}: no column '{names[0]}'. Its columns are: {present}")
        return column

    def cell(self, row: int, column: Column) -> str:
        cells = self.rows[row]
        return cells[column.index] if column.index < len(cells) else ""

    def texts(self, column: Column) -> list[str]:
        return [self.cell(row, column) for row in range(len(self.rows))]

    def numbers(
        self,
        column: Column,
        units: Mapping[str, float] | None = None,
        *,
        unit: str | None = None,
        absent: Sequence[str] = (),
    ) -> list[float | None]:
        """Finite numbers, with None for a cell that is empty, says n/a, or says one of `absent`.

        `units` has the factor of each unit, spelled as by `plain`; the key "" allows for none.
        A cell's own unit comes first, then `unit`, then the heading's.
        """
        texts = self.texts(column)
        spellings = {text: plain(text).replace("\N{MINUS SIGN}", "-") for text in set(texts)}
        mark = self._decimal_mark(column, list(spellings.values()))
        known: dict[str, float | None] = {}
        for row, text in enumerate(texts):
            if text in known:
                continue
            if spellings[text] in _EMPTY or spellings[text] in absent:
                known[text] = None
                continue
            try:
                number, own_unit = _number(spellings[text], mark)
                number *= _factor(own_unit, column.unit if unit is None else unit, units)
                if not math.isfinite(number):
                    raise ValueError("is too large")
            except ValueError as error:
                raise self.error(row, column, f"'{text[:60]}' {error}") from None
            known[text] = number
        return [known[text] for text in texts]

    def _decimal_mark(self, column: Column, spellings: Sequence[str]) -> str | None:
        proofs = _proofs(spellings)
        if len(proofs) > 1:
            raise InputError(
                f"{self.path}: column '{column.heading[:80]}' mixes decimal points and commas: "
                f"{proofs['.']} and {proofs[',']}"
            )
        if not any("." in text or "," in text for text in spellings):
            return "."
        # Where commas separate, a decimal comma must be quoted, and so is seen in the column.
        if not proofs and self.separator == "," and not any("," in text for text in spellings):
            return "."
        proofs = proofs or self._proofs_in_file
        if len(proofs) == 1:
            return next(iter(proofs))
        commas = self.separator == ";" or any("," in text for text in spellings)
        return None if commas or proofs else "."

    @cached_property
    def _proofs_in_file(self) -> dict[str, str]:
        return _proofs([cell for row in self.rows for cell in row])


def _proofs(texts: Sequence[str]) -> dict[str, str]:
    """An example of each decimal mark that is surely in use."""
    short = sorted({text for text in texts if len(text) < 80})
    found = {mark: next(filter(proof.fullmatch, short), "") for mark, proof in _PROOF.items()}
    return {mark: example for mark, example in found.items() if example}


def _number(text: str, mark: str | None) -> tuple[float, str]:
    found = _QUANTITY.fullmatch(text)
    digits = found[1].strip() if found else ""
    if not found or not any(map(str.isdigit, digits.partition("e")[0])):
        raise ValueError("is not a number")
    if mark is None and ("." in digits or "," in digits):
        raise ValueError(
            "is ambiguous: its mark may stand for decimals or for thousands. Save the file with "
            "commas between columns, decimal points, and no thousands separators"
        )
    mark = mark or "."
    if not _WELL_FORMED[mark].fullmatch(digits):
        raise ValueError("is not a number")
    return float(re.sub(rf"[^\de+\-{mark}]", "", digits).replace(",", ".")), found[2]


def _factor(own_unit: str, column_unit: str, units: Mapping[str, float] | None) -> float:
    if units is None:
        if own_unit not in ("", column_unit):
            raise ValueError("is not a number")
        return 1.0
    unit = own_unit or column_unit
    if unit not in units:
        cause = (
            f"has the unknown unit '{unit[:20]}'" if unit else "has no unit, nor has its heading"
        )
        raise ValueError(f"{cause}. Known units: {', '.join(filter(None, units))}")
    return units[unit]


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            too_large = path.stat().st_size > MAX_FILE_MIB << 20
            data = b"" if too_large else file.read((MAX_FILE_MIB << 20) + 1)
        if too_large or len(data) > MAX_FILE_MIB << 20:
            raise InputError(f"{path}: larger than the limit of {MAX_FILE_MIB} MiB")
        return data.decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; unpack it, or save it in UTF-8") from None


def _records(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Rows that hold something, each with its first line."""
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            if len(cells) > MAX_COLUMNS:
                raise csv.Error(f"more than the limit of {MAX_COLUMNS:,} columns")
            cells = [cell.strip() for cell in cells]
            if any(cells) and not cells[0].startswith("```"):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise csv.Error(f"line {line}: not valid CSV: {error}") from None


def _find_header(
    path: Path, text: str, is_header: Callable[[Sequence[Column]], bool], expected: str
) -> tuple[list[Column], str, int]:
    """The columns, the separator, and the number of rows above the header."""
    if not text.strip():
        raise InputError(f"{path}: the file is empty")
    found = []
    for separator in _SEPARATORS:
        try:
            for above, (_, cells) in enumerate(
                islice(_records(text[: 1 << 20], separator), _HEADER_WITHIN)
            ):
                if is_header(columns := _columns(cells)):
                    found.append((columns, separator, above))
                    break
        except csv.Error:
            continue
    if not found:
        raise InputError(
            f"{path}: no header in the first {_HEADER_WITHIN} rows. Expected {expected}; "
            f"the file starts with {text.strip()[:200].splitlines()[0]!r}"
        )
    return max(found, key=lambda each: len(each[0]))


def read_header(
    path: Path, text: str, is_header: Callable[[Sequence[Column]], bool], expected: str
) -> list[Column]:
    """Only the columns, for telling one kind of table from another."""
    return _find_header(path, text, is_header, expected)[0]


def _is_row_of_units(columns: Sequence[Column], cells: Sequence[str]) -> bool:
    return all(_UNIT_ALONE.fullmatch(plain(cell)) for cell in cells) and all(
        not column.unit or plain(cell).strip("()[]-") in ("", column.unit)
        for column, cell in zip(columns, cells, strict=False)
    )


def read_table(
    path: Path,
    is_header: Callable[[Sequence[Column]], bool],
    expected: str,
    *,
    text: str | None = None,
    skip: Callable[[Sequence[str]], bool] = lambda cells: False,
    short_rows: bool = False,
    unit_row: bool = True,
) -> CsvTable:
    """Reads a table that has at least one row.

    The header is the first row that `is_header` accepts; `expected` describes it to the user.
    `text` is the file's content, if that has been read. `skip` picks out rows that are not data,
    such as a footer. A row with too few cells is refused as cut short, unless `short_rows`.
    With `unit_row`, a row of bare words just below the header gives the columns' units.
    """
    text = read_text(path) if text is None else text
    if max(text.count("\n"), text.count("\r")) > MAX_LINES:
        raise InputError(f"{path}: more than the limit of {MAX_LINES:,} lines")
    columns, separator, above = _find_header(path, text, is_header, expected)
    rows: list[tuple[str, ...]] = []
    lines = []
    # Most cells repeat, and one copy of each keeps a large table small.
    shared: dict[str, str] = {}
    try:
        records = islice(_records(text, separator), above, None)
        _, headings = next(records)
        for line, cells in records:
            comment = cells[0].startswith("#") and not any(cells[1:])
            if cells == headings or comment or skip(cells):
                continue
            if unit_row and not rows and _is_row_of_units(columns, cells):
                units = [plain(cell).strip("()[]-") for cell in cells] + [""] * len(columns)
                columns = [replace(each, unit=each.unit or units[each.index]) for each in columns]
                unit_row = False
                continue
            if any(cells[len(columns) :]) or (len(cells) < len(columns) and not short_rows):
                raise csv.Error(
                    f"line {line}: {len(cells)} cells, but the header has {len(columns)}: "
                    f"{separator.join(cells)[:60]!r}"
                )
            rows.append(tuple(map(shared.setdefault, cells, cells)))
            lines.append(line)
    except csv.Error as error:
        raise InputError(f"{path}: {error}") from None
    if not rows:
        raise InputError(f"{path}: a header, but no rows")
    return CsvTable(path, separator, columns, rows, lines)
