"""The findings of `doctor --self-test`, for the terminal and as the file to pass on."""

import textwrap
from collections import Counter
from collections.abc import Iterator

from compartbench.report.document import Block, Bullets, Paragraph, Table, Toned
from compartbench.runner.self_test.model import SelfTest
from compartbench.terminal_text import harmless
from compartbench.version import __version__


def _tally(test: SelfTest) -> str:
    count = Counter(each.outcome for each in test.findings)
    return (
        f"Assumptions that hold: {count['holds']}. That fail: {count['fails']}. "
        f"Not tried: {count['not tried']}."
    )


def _untried(test: SelfTest) -> list[str]:
    names: dict[str, list[str]] = {}
    for each in test.that("not tried"):
        names.setdefault(each.seen, []).append(each.name)
    return [f"{', '.join(alike)}: {reason}" for reason, alike in names.items()]


def blocks(test: SelfTest) -> Iterator[Block]:
    rows: list[list[str | Toned]] = [
        [each.name, Toned("FAILS", "bad"), f"{each.assumption}\n{each.seen}"]
        for each in test.that("fails")
    ]
    rows += [[each.name, Toned("holds", "good"), each.assumption] for each in test.that("holds")]
    yield Table("", ["Check", "Result", "Assumption"], rows)
    if untried := _untried(test):
        yield Paragraph("Not tried:")
        yield Bullets(untried)
    yield Paragraph(_tally(test))


def _set_in(text: str, first: str, later: str) -> Iterator[str]:
    for index, line in enumerate(harmless(text).splitlines()):
        indent = later if index else first
        yield from textwrap.wrap(
            line, 100, initial_indent=indent, subsequent_indent=later, break_on_hyphens=False
        )


def file_text(test: SelfTest) -> str:
    lines = [f"Self-test of compartbench {__version__}", _tally(test)]
    if test.running:
        lines.append(f"UNFINISHED: it ended during '{test.running}'.")
    lines += ["Names of users and machines, and home folders, are replaced.", "", "The machine"]
    for fact in test.facts:
        lines += _set_in(f"{fact.name}: {fact.value}", "  ", "    ")
    for title, findings in (("Fails", test.that("fails")), ("Holds", test.that("holds"))):
        lines += ["", title] if findings else []
        for each in findings:
            lines += _set_in(f"{each.name}: {each.assumption}", "  ", "    ")
            lines += _set_in(each.seen, "    seen: ", " " * 10)
    lines += ["", "Not tried"] if test.that("not tried") else []
    lines += [line for text in _untried(test) for line in _set_in(text, "  ", "    ")]
    return "\n".join(lines) + "\n"
