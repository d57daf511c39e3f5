"""Compares a run's output with the baseline's, leaving out what varies by itself."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from compartbench.targets.trial import StepResult

STANDARD_OUTPUT, STANDARD_ERROR = "its output", "its error output"
# A program that reports its own time is bound to report another under a mechanism.
_DURATION = re.compile(r"(?<![\w.])(\d+m)?\d+([.,]\d+)? ?([nuµm]?s|m?secs?|(milli)?seconds?)\b")


@dataclass(frozen=True)
class Output:
    # Of the whole. The text may be only its end.
    digest: str
    text: str
    is_whole: bool = True

    @cached_property
    def lines(self) -> list[str]:
        return _DURATION.sub("(a time)", self.text).split("\n")


def streams(step: StepResult, keep: int) -> dict[str, Output]:
    texts = {STANDARD_OUTPUT: step.stdout, STANDARD_ERROR: step.stderr}
    return {
        name: Output(digest, text, len(text.encode()) < keep)
        for (name, text), digest in zip(texts.items(), step.digests, strict=True)
    }


def _quoted(lines: Sequence[str], index: int) -> str:
    line = lines[index] if index < len(lines) else ""
    return repr(line if len(line) <= 70 else f"{line[:67]}...") if line else "nothing"


def _contrast(outside: Output, inside: Output, index: int) -> str:
    pair = _quoted(inside.lines, index), _quoted(outside.lines, index)
    if pair[0] == pair[1] or re.search(r"\\x|\ufffd", "".join(pair)):
        return "differs"
    return f"has {pair[0]} in place of {pair[1]} in line {index + 1:,}"


def _steady_lines(outside: Sequence[Output]) -> list[int]:
    """Those that every run printed. If they are few, they may agree by chance."""
    columns = zip(*(each.lines for each in outside), strict=False)
    steady = [index for index, lines in enumerate(columns) if len(set(lines)) == 1 and lines[0]]
    return steady if 2 * len(steady) >= sum(map(bool, outside[0].lines)) else []


def contrast(outside: Sequence[Output], inside: Output) -> str | None:
    """How `inside` departs from what all of `outside` agree on."""
    first = outside[0]
    if any(each.digest == inside.digest for each in outside):
        return None
    never_varies = all(each.digest == first.digest for each in outside)
    if not all(each.is_whole for each in (*outside, inside)):
        return "differs" if never_varies else None
    if not never_varies:
        changed = (i for i in _steady_lines(outside) if inside.lines[i : i + 1] != [first.lines[i]])
        return next((_contrast(first, inside, index) for index in changed), None)
    if first.lines == inside.lines:
        # Bytes that are no text, or only its times.
        return "differs" if "\ufffd" in first.text else None
    pairs = enumerate(zip(first.lines, inside.lines, strict=False))
    shorter = min(len(first.lines), len(inside.lines))
    return _contrast(first, inside, next((i for i, (a, b) in pairs if a != b), shorter))
