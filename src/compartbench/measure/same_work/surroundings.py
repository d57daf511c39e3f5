"""What a program finds around itself in each wall: variables, limits, cores, user and /tmp."""

import mmap
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from compartbench.building.builder import Builder, Recipe
from compartbench.building.sources import on_target
from compartbench.confine.launch import compose, confine
from compartbench.confine.wall import Wall
from compartbench.measure.same_work.files import is_stored, lies_in, written
from compartbench.measure.same_work.remedies import Grants, flags, listed
from compartbench.observing.model import Act, Usage
from compartbench.results.model import Difference
from compartbench.targets.trial import Step, TrialResult
from compartbench.targets.workspace import NATIVE

_SOURCE, _PRODUCT = NATIVE / "surroundings" / "surroundings.c", "bin/surroundings"
# A shell keeps these for itself, and sets them again.
_BOOKKEEPING = frozenset({"_", "PWD", "OLDPWD", "SHLVL", "SHELL", "HOSTNAME", "MAIL", "PS1"})
MOST_SEARCHED_BYTES = 1 << 28


@dataclass(frozen=True)
class Surroundings:
    # Only their names, since a value may be a secret.
    variables: frozenset[str] = frozenset()
    # Such as "the limit on open files": "1024".
    facts: Mapping[str, str] = field(default_factory=dict)
    tmp_in_memory: bool = False
    # Whether the launcher writes to standard error, which then says nothing of the program.
    chatters: bool = False
    known: bool = False


def _read(result: TrialResult) -> Surroundings:
    if result.failed_step or not result.said("done"):
        return Surroundings()
    facts = dict(line.rsplit(": ", 1) for line in result.said("fact"))
    in_memory, chatters = result.said("tmp") == ["memory"], bool(result.steps[0].stderr)
    return Surroundings(frozenset(result.said("variable")), facts, in_memory, chatters, True)


def look_around(
    builder: Builder, walls: Sequence[Wall], timeout: float
) -> dict[Wall, Surroundings]:
    """Unknown for a wall that takes only programs that were built for it."""
    target, plainly = builder.target, walls[0].installed.unconfined
    command = [*plainly.compiler, "-o", _PRODUCT, on_target(_SOURCE)]
    builder.make([Recipe(_PRODUCT, [command], [_SOURCE])])
    step, slot = Step([f"{target.root}/{_PRODUCT}"]), target.slot
    trials = [
        compose(
            [confine(wall, step, slot, is_ours=True)], slot, f"a look around {wall.name}", timeout
        )
        for wall in walls
    ]
    return dict(zip(walls, map(_read, target.workspace.run(trials)), strict=True))


def _holds_word(text: bytes | mmap.mmap, name: str) -> bool:
    word, at = os.fsencode(name), -1
    while (at := text.find(word, at + 1)) >= 0:
        around = text[max(at - 1, 0) : at] + text[at + len(word) : at + len(word) + 1]
        if not re.search(rb"\w", around):
            return True
    return False


def mentioned(names: frozenset[str], command: Sequence[str], usage: Usage) -> list[str]:
    """No trace shows a getenv, but the name must stand in the command or in a file of it."""
    found = {name for name in names if _holds_word(os.fsencode(" ".join(command)), name)}
    budget = MOST_SEARCHED_BYTES
    for path in map(Path, filter(is_stored, usage.subjects(Act.RUN, Act.READ))):
        size = path.stat().st_size if os.access(path, os.R_OK) and path.is_file() else 0
        if 0 < size <= budget and found != names:
            budget -= size
            with path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as text:
                found |= {name for name in names - found if _holds_word(text, name)}
    return sorted(found)


def lost_variables(
    outside: Surroundings, inside: Surroundings, command: Sequence[str], usage: Usage
) -> Iterator[Difference]:
    lost = outside.variables - inside.variables - _BOOKKEEPING if inside.known else frozenset()
    if lost and (names := mentioned(lost, command, usage)):
        what = f"its environment lacks {listed(names)}, which the program names"
        yield Difference(what=what, remedy=flags("--allow-env", names))


def other_tmp(
    outside: Surroundings, inside: Surroundings, usage: Usage, grants: Grants
) -> Iterator[Difference]:
    paths = (p for p in written(usage) if lies_in(p, ["/tmp"]) and grants.lacks_writing(p))
    if inside.tmp_in_memory and outside.known and not outside.tmp_in_memory and any(paths):
        what = "it writes to /tmp, which is a tmpfs in memory there and on a disk outside"
        yield Difference(what=what, remedy="--allow-write /tmp")


def other_facts(outside: Surroundings, inside: Surroundings) -> Iterator[Difference]:
    """These may explain work that differs. By themselves they are part of the mechanism."""
    for name, value in inside.facts.items():
        if outside.facts.get(name, value) != value:
            yield Difference(what=f"{name} is {value} there, and {outside.facts[name]} outside")
