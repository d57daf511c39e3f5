"""Lets one launch try many routes, since a sandbox may take far longer to start than they do.

Each route arrives as `cb-route=CAPABILITY/ROUTE`. The line `@cb route CAPABILITY/ROUTE` opens what
a program says about it, `@cb finished TIME` shows that it was tried to the end, and `@cb route`
alone goes back to what holds for all.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from compartbench.confine.wall import Wall
from compartbench.probes.capabilities import route_name
from compartbench.probing.model import Attempt
from compartbench.results.model import params_key
from compartbench.targets.trial import StepResult, TrialResult


class SharedLaunch(NamedTuple):
    wall: Wall
    # The first one's marker is planted for them all.
    attempts: list[Attempt]


def shared_by(attempt: Attempt) -> object:
    """Equal for attempts that can be made in one launch, if they have the same wall."""
    probe = attempt.probe
    if not probe.together:
        return probe.name, params_key(attempt.params)
    others = {name: v for name, v in attempt.params.items() if f"{{{name}}}" not in probe.route}
    return probe.folder, repr(probe.roles_for(attempt.params)), *probe.args, params_key(others)


def _wall_of(wall: Wall) -> object:
    """Controls have one name, but may be built in different ways."""
    return wall.name, repr((wall.mechanism.build, wall.mechanism.launch))


def launches(attempts: Sequence[Attempt]) -> list[SharedLaunch]:
    """Groups attempts for which `shared_by` is equal."""
    groups: dict[object, SharedLaunch] = {}
    for each in attempts:
        if each.wall:
            key = (_wall_of(each.wall), each.is_control) if each.probe.together else each
            groups.setdefault(key, SharedLaunch(each.wall, [])).attempts.append(each)
    return list(groups.values())


def _route(attempt: Attempt) -> str:
    probe = attempt.probe
    return f"{probe.capability}/{route_name(probe.name, probe, attempt.params)}"


def route_arguments(launch: SharedLaunch) -> list[str]:
    return [f"cb-route={_route(each)}" for each in launch.attempts if each.probe.together]


def _lines_about(route: str, output: str) -> str:
    kept, current = [], ""
    for line in output.split("\n"):
        _, opens, name = line.partition("@cb route ")
        if opens:
            current = name.strip()
        if current in ("", route):
            kept.append(line)
    return "\n".join(kept)


def _part(step: StepResult, attempt: Attempt, marker: str) -> StepResult:
    lines = _lines_about(_route(attempt), step.stdout)
    part = replace(step, stdout=lines.replace(marker, attempt.marker))
    # What ends the program later is another route's matter.
    return replace(part, end="exit", code=0) if part.said("finished") else part


def parts(launch: SharedLaunch, result: TrialResult) -> dict[Attempt, TrialResult]:
    """Each attempt's result, as if it had been launched alone.

    Where one route ended the program, those after it are left out, to be launched again.
    """
    first = launch.attempts[0]
    if not first.probe.together:
        return {first: result}
    split = {
        attempt: replace(result, steps=[_part(s, attempt, first.marker) for s in result.steps])
        for attempt in launch.attempts
    }
    tried = {attempt: part for attempt, part in split.items() if part.said("attempt")}
    # A wall that stalls every route must not cost a time-out for each.
    stalled = any(step.end == "timeout" for step in result.steps) and not result.said("finished")
    return tried if tried and not stalled else split
