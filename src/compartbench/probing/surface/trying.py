"""Builds the program that tries each call, and runs it inside each wall and outside."""

from collections.abc import Sequence
from functools import cache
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
from compartbench.targets.trial import StepResult, Trial

TIMEOUT = 60


@cache
def _workload() -> Workload:
    path = Path(__file__).with_name("surface.toml")
    return with_programs(validate(Workload, read_workload(path), path), path)


def _obstacle(wall: Wall) -> str | None:
    if wall.mechanism.scope == "library" and not wall.mechanism.launch.prefix:
        return "it walls off libraries, and leaves the process's own calls alone"
    return wall.mechanism.timing_only or cannot_run(wall, _workload(), {})


def _trial(wall: Wall, timeout: float) -> Trial:
    slot = wall.installed.target.slot
    steps = confine_roles(wall, _workload(), {}, slot)
    return compose(steps, slot, f"the system calls under {wall.name}", min(timeout, TIMEOUT))


def _problem(wall: Wall, inside: StepResult, outside: StepResult) -> str | None:
    if not outside.said("surface"):
        return f"the calls could not be tried with no mechanism: {outside.complaint}"
    if not inside.said("surface"):
        return f"the program did not get through the calls: {inside.complaint}"
    doubt = objection(wall, inside)
    return f"the mechanism is not in force: {doubt}" if doubt else None


def find_surfaces(builder: Builder, walls: Sequence[Wall], timeout: float) -> list[Surface]:
    """One for each wall. Where the calls cannot be tried, it says why."""
    target = builder.target
    problems = {wall: _obstacle(wall) for wall in walls}
    found: dict[Wall, Surface] = {}
    if fitting := [wall for wall in walls if not problems[wall]]:
        unconfined = fitting[0].unconfined
        requests = [(wall.installed, _workload(), ["main"]) for wall in (unconfined, *fitting)]
        shared, *own = build_programs(builder, requests)
        for wall, problem in zip(fitting, own, strict=True):
            problems[wall] = f"the program {problem or shared}" if problem or shared else None
        if built := [wall for wall in fitting if not problems[wall]]:
            results = target.workspace.run([_trial(w, timeout) for w in (unconfined, *built)])
            outside, *insides = (result.steps[0] for result in results)
            for wall, inside in zip(built, insides, strict=True):
                problems[wall] = _problem(wall, inside, outside)
                if not problems[wall]:
                    found[wall] = read_surface(wall.name, inside, outside)
    return [
        found.get(wall) or Surface(mechanism=wall.name, problem=target.hide_root(problem or ""))
        for wall, problem in problems.items()
    ]
