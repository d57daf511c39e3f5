"""Builds the program that tries each call, and runs it inside each wall and outside."""

from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path

from compartbench.building.builder import Builder
from compartbench.building.programs import build_programs
from compartbench.confine.evidence import objection
from compartbench.confine.fitting import cannot_run
from compartbench.confine.launch import compose, confine_roles
from compartbench.confine.wall import Wall
from compartbench.definitions import validate
from compartbench.experiments.model import Workload, read_workload, with_programs
from compartbench.probing.surface.reading import read_surface
from compartbench.results.surface import Surface
from compartbench.targets.opened import Slot
from compartbench.targets.trial import StepResult, Trial

TIMEOUT = 60


@cache
def _workload() -> Workload:
    path = Path(__file__).with_name("surface.toml")
    return with_programs(validate(Workload, read_workload(path), path), path)


def _obstacle(wall: Wall) -> str | None:
    if wall.mechanism.scope == "library" and not wall.mechanism.launch.prefix:
        return "it walls off libraries, and leaves the process's own calls alone"
    if wall.mechanism.is_emulated:
        return "it is emulated here, and the emulator has its own set of calls"
    if all(layer.mechanism.defence for layer in wall.layers):
        return "it guards memory, and leaves the process's own calls alone"
    return wall.mechanism.timing_only or cannot_run(wall, _workload(), {})


def _trial(wall: Wall, timeout: float, slot: Slot) -> Trial:
    steps = confine_roles(wall, _workload(), {}, slot)
    return compose(steps, slot, f"the system calls under {wall.name}", min(timeout, TIMEOUT))


def _problem(wall: Wall, inside: StepResult, outside: StepResult) -> str | None:
    if not outside.said("surface"):
        return f"the calls could not be tried with no mechanism: {outside.complaint}"
    if not inside.said("surface"):
        return f"the program did not get through the calls: {inside.complaint}"
    doubt = objection(wall, inside)
    return f"the mechanism is not in force: {doubt}" if doubt else None


def _isolates_nothing(wall: Wall) -> bool:
    return not wall.mechanism.rebuilds and not wall.mechanism.changes_launch


def _try(builder: Builder, walls: Sequence[Wall], timeout: float) -> dict[Wall, Surface | str]:
    """Each wall's surface, or why it could not be found."""
    reference = next(filter(_isolates_nothing, walls), None) or walls[0].unconfined
    hosts = list(dict.fromkeys([reference, *walls]))
    requests = [(wall.installed, _workload(), ["main"]) for wall in hosts]
    faults = dict(zip(hosts, build_programs(builder, requests), strict=True))
    found: dict[Wall, Surface | str] = {
        wall: f"the program {fault}"
        for wall in hosts
        if (fault := faults[wall] or faults[reference])
    }
    built = [wall for wall in hosts if wall not in found]
    results = builder.target.run_untimed([partial(_trial, wall, timeout) for wall in built])
    for wall, result in zip(built, results, strict=True):
        inside, outside = result.steps[0], results[0].steps[0]
        found[wall] = _problem(wall, inside, outside) or read_surface(wall.name, inside, outside)
    return found


def find_surfaces(builder: Builder, walls: Sequence[Wall], timeout: float) -> list[Surface]:
    """One for each wall, which says why where the calls cannot be tried."""
    found: dict[Wall, Surface | str] = {w: why for w in walls if (why := _obstacle(w))}
    fitting = [wall for wall in walls if wall not in found]
    # Beside walls that cannot be tried, the baseline's surface would be compared with nothing.
    if fitting and not (found and all(map(_isolates_nothing, fitting))):
        found |= _try(builder, fitting, timeout)
    hide_root = builder.target.hide_root
    return [
        Surface(mechanism=wall.name, problem=hide_root(each)) if isinstance(each, str) else each
        for wall in walls
        if (each := found.get(wall))
    ]
