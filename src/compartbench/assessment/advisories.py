"""Reads a table of past vulnerabilities, each with a verdict on whether it is mitigated."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

from compartbench.errors import InputError, unknown
from compartbench.results.assessments import Excluded
from compartbench.tables import Column, CsvTable, key, plain, read_table

Meaning = TypeVar("Meaning")
_VERDICT_COLUMN = ("memory_safety", "verdict")
_VERDICTS = {
    spelling: spellings[0]
    for spellings in (
        ("mitigated", "yes"),
        ("partial", "partly", "partially", "partly mitigated", "partially mitigated"),
        ("probable", "probably", "probably mitigated"),
        ("none", "no", "not mitigated", "unmitigated"),
        ("excluded", "exclude"),
        ("", "n/a", "-"),
    )
    for spelling in spellings
}
_YES_OR_NO: dict[str, bool | None] = {
    **dict.fromkeys(("yes", "y", "true", "1"), True),
    **dict.fromkeys(("no", "n", "false", "0"), False),
    **dict.fromkeys(("", "n/a", "-"), None),
}
_THREATS = {
    "rce": r"(remote |arbitrary )?code execution",
    "dos": r"denial[ -]of[ -]service",
    "disclosure": r"(information|info|data)[ -](disclosure|leak)",
}
_NO_CWE = re.compile(r"nvd-cwe-(noinfo|other)|^(n/a|none|-)$")
# Of an id, such as CVE.
_PREFIX = re.compile(r"(?<!\S)[A-Za-z]+(?=-\d)")
_LIST_MARKS = re.compile(r"[\s,;|/+&]+")


@dataclass(frozen=True)
class Advisory:
    id: str
    threats: frozenset[str]
    cwes: frozenset[int]
    verdict: str
    # None when nobody has assessed it.
    crash_only: bool | None
    date: str = field(default="", compare=False)
    severity: str = field(default="", compare=False)


def _keyword(table: CsvTable, column: Column, row: int, meanings: Mapping[str, Meaning]) -> Meaning:
    word = plain(table.cell(row, column)).rstrip(".").replace("_", " ")
    if word not in meanings:
        raise table.error(row, column, unknown("value", word, filter(None, meanings)))
    return meanings[word]


def _threats(table: CsvTable, column: Column, row: int) -> frozenset[str]:
    text = plain(table.cell(row, column))
    for threat, spelled_out in _THREATS.items():
        text = re.sub(spelled_out, threat, text)
    threats = frozenset(word.rstrip(".") for word in _LIST_MARKS.split(text)) - {"", "-", "and"}
    if strange := sorted(threats - {*_THREATS, "other"}):
        cause = f"unknown threat '{strange[0][:60]}'. Known: {', '.join(_THREATS)}, other"
        raise table.error(row, column, cause)
    return threats


def _cwes(table: CsvTable, column: Column, row: int) -> frozenset[int]:
    text = re.sub(r"cwe[-_ ]?", " ", _NO_CWE.sub("", plain(table.cell(row, column))))
    # A spreadsheet may give a number a decimal part of zero.
    words = _LIST_MARKS.split(re.sub(r"(?<=\d)[.,]0{1,2}$", "", text))
    found = [re.fullmatch(r"[1-9][0-9]{0,3}", word) for word in words if word]
    if not all(found):
        cause = f"'{table.cell(row, column)[:60]}' is not a list of CWE numbers, such as 787 122"
        raise table.error(row, column, cause)
    return frozenset(int(number[0]) for number in found if number)


def _text(table: CsvTable, column: Column | None, row: int) -> str:
    return " ".join(table.cell(row, column).split()) if column else ""


def _reason_to_exclude(table: CsvTable, row: int, verdict: str) -> str:
    flag, reason = table.find("excluded"), table.find("reason", "exclusion reason")
    flagged = table.cell(row, flag) if flag else ""
    given = table.cell(row, reason) if reason else ""
    if plain(flagged) not in _YES_OR_NO:
        return flagged
    if _YES_OR_NO[plain(flagged)] or verdict == "excluded":
        return given or "no reason is given"
    if not verdict:
        return given or "it has no verdict"
    return ""


def read(path: Path) -> tuple[list[Advisory], list[Excluded]]:
    """The advisories that count, and the rows that do not."""
    table = read_table(
        path,
        lambda columns: (
            len(columns) > 1 and any(c.name in map(key, _VERDICT_COLUMN) for c in columns)
        ),
        "the columns id, threat, cwe, memory_safety and crash_only_dos",
        short_rows=True,
        unit_row=False,
    )
    ids, verdicts = table.need("id", "cve", "cve id", "advisory"), table.need(*_VERDICT_COLUMN)
    threats, cwes = table.need("threat", "threats"), table.need("cwe", "cwes", "cwe id")
    crashes = table.find("crash_only_dos", "crash_only")
    dates = table.find("date", "published", "date published", "published date")
    severities = table.find("severity", "cvss", "cvss score", "base score")
    counted: dict[frozenset[str], tuple[int, Advisory]] = {}
    excluded = []
    for row, line in enumerate(table.lines):
        name = _text(table, ids, row)
        if not (name and name.isprintable()):
            raise table.error(row, ids, "needs an id, in printable characters")
        if len(table.rows[row]) <= verdicts.index:
            raise table.error(row, verdicts, "the row ends before this column")
        verdict = _keyword(table, verdicts, row, _VERDICTS)
        reason = _reason_to_exclude(table, row, verdict)
        if not reason:
            advisory = Advisory(
                _PREFIX.sub(lambda found: found[0].upper(), name),
                _threats(table, threats, row),
                _cwes(table, cwes, row),
                verdict,
                _keyword(table, crashes, row, _YES_OR_NO) if crashes else None,
                _text(table, dates, row),
                _text(table, severities, row).lower(),
            )
            identity = frozenset(_LIST_MARKS.split(plain(name)))
            first_line, first = counted.setdefault(identity, (line, advisory))
            if replace(first, id=advisory.id) != advisory:
                raise table.error(
                    row, ids, f"{name} is on line {first_line} too, with other values"
                )
            reason = f"it repeats line {first_line}" if first_line != line else ""
        if reason:
            excluded.append(Excluded(id=name, line=line, reason=reason))
    if not counted:
        raise InputError(f"{path}: every row is excluded; the first because {excluded[0].reason}")
    return [advisory for _, advisory in counted.values()], excluded
