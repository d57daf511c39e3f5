"""How a mechanism shows that it is in force."""

import re
from collections.abc import Sequence
from typing import Annotated, Self

from pydantic import BeforeValidator, model_validator

from compartbench.definitions import Definition
from compartbench.errors import unknown
from compartbench.mechanisms.template import Values, fill

_LOOKS = (
    *("file:", "link:", "env:", "kernel", "redzone", "linked", "filtered-call", "dumpable"),
    *("cheri-abi", "cheri-instructions", "revocation", "c18n:", "library-call", "defence:"),
)


class Sight(Definition):
    """One thing that the working process looks at (native/harness/evidence.c)."""

    what: str
    matches: str | None = None
    differs: bool = False

    @model_validator(mode="after")
    def _can_fail(self) -> Self:
        if "".join(self.what.partition(":")[:2]) not in _LOOKS:
            raise ValueError(unknown("thing to see", self.what, _LOOKS))
        if not self.matches and not self.differs:
            raise ValueError("give 'matches' or 'differs', or this proof cannot fail")
        try:
            re.compile(self.matches or "")
        except re.error as error:
            raise ValueError(f"'matches' is no regular expression: {error}") from None
        return self


class WorkerSight(Definition):
    """A script that looks at one process of a server, $1, from outside. It may print nothing."""

    script: str
    matches: re.Pattern[str]


class Proof(Definition):
    # As a table of named sights, one of them can be replaced by a file that extends this one.
    see: Annotated[
        list[Sight], BeforeValidator(lambda x: list(x.values()) if isinstance(x, dict) else x)
    ] = []
    # Set only for programs that give evidence.
    env: dict[str, str] = {}
    check: str | None = None
    workers: dict[str, WorkerSight] = {}
    binary_contains: str | None = None
    # Shell tests of a user's program, $1 (confine/binaries.py). One that fails the check and
    # passes the hint runs unverified.
    binary_check: str | None = None
    binary_hint: str | None = None

    @property
    def exists(self) -> bool:
        return bool(self.see or self.check)

    @property
    def reads_the_binary(self) -> bool:
        return any(sight.what == "cheri-abi" for sight in self.see)

    def objection(self, inside: Sequence[str], outside: Sequence[str]) -> str | None:
        """Why what the process saw does not prove the mechanism, or None if it does."""
        if len(inside) != len(self.see):
            return "the program reported no evidence"
        for sight, seen, unconfined in zip(self.see, inside, outside, strict=True):
            if sight.matches and not re.search(sight.matches, seen):
                return f"{sight.what} gave '{seen[:80]}', which does not match '{sight.matches}'"
            if sight.differs and seen == unconfined:
                return f"{sight.what} gave '{seen[:80]}', the same as with no mechanism"
        return None

    def summary(self, inside: Sequence[str], values: Values) -> list[str]:
        lines = []
        for sight, seen in zip(self.see, inside, strict=True):
            found = re.search(sight.matches, seen) if sight.matches and len(seen) > 80 else None
            changed = " (differs from outside)" if sight.differs else ""
            lines.append(
                f"{fill(sight.what, values)} = {found[0] if found else seen[:80]}{changed}"
            )
        if self.check:
            lines.append(f"`{self.check}` succeeds inside and fails outside")
        return lines
