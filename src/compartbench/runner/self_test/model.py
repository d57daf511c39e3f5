"""An assumption, and what a target showed of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from compartbench.results.model import Fact

Outcome = Literal["holds", "fails", "not tried"]


class Answer(NamedTuple):
    outcome: Outcome
    # What was seen, or why nothing was.
    seen: str


def holds_if(condition: object, seen: str) -> Answer:
    return Answer("holds" if condition else "fails", seen)


@dataclass(frozen=True)
class Finding:
    name: str
    assumption: str
    outcome: Outcome
    seen: str


@dataclass(frozen=True)
class SelfTest:
    """It holds no name of a user or a machine, so that it can be passed on."""

    facts: Sequence[Fact]
    findings: Sequence[Finding]
    # The check that is about to run. If the target dies of it, this is the last word.
    running: str | None = None

    def that(self, outcome: Outcome) -> list[Finding]:
        return [each for each in self.findings if each.outcome == outcome]
