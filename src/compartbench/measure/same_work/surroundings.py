"""What a program finds around itself in each wall: variables, limits, cores, user and /tmp."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from compartbench.building.builder import Builder, Recipe
from compartbench.building.sources import on_target
from compartbench.confine.launch import compose, confine
from compartbench.confine.wall import Wall
from compartbench.measure.same_work.files import lies_in, written
from compartbench.measure.same_work.remedies import Grants
from compartbench.observing.model import Usage
from compartbench.results.model import Difference
from compartbench.targets.trial import Step, TrialResult
from compartbench.targets.workspace import NATIVE

_SOURCE, _PRODUCT = NATIVE / "surroundings" / "surroundings.c", "bin/surroundings"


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
            yield Difference(what=f"{name} is {value}, not {outside.facts[name]}")
