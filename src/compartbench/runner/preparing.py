"""The stages before any probe or round: a target, a profile, and proven walls."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace

from compartbench.access.grants import check_paths, with_reading
from compartbench.access.model import Profile
from compartbench.access.outputs import outputs_in_place
from compartbench.access.paths import parent
from compartbench.access.settling import settled
from compartbench.batch import Batch
from compartbench.building.builder import Builder
from compartbench.building.install import install
from compartbench.building.user_program import command_paths, with_own_program
from compartbench.confine.proving import check_accounting, prove
from compartbench.confine.wall import Wall
from compartbench.errors import MeasurementError
from compartbench.measure.kinds import kind_of
from compartbench.results.model import Caution, Fact
from compartbench.study.plan import Plan
from compartbench.targets.base import Target
from compartbench.targets.opened import OpenTarget, open_target


@contextmanager
def open_for(plan: Plan, target: Target) -> Iterator[OpenTarget]:
    study, profile = plan.study, plan.profile
    granted = [*profile.read, *profile.write, *profile.browse, *map(parent, profile.create)]
    if study.directory and study.directory != "/" and not target.is_remote:
        granted.append(study.directory)
    outputs = nullcontext() if target.is_remote else outputs_in_place(profile)
    with outputs, open_target(target, study.compiler, granted) as opened:
        check_paths(opened, profile)
        lacked = {need for mechanism in plan.mechanisms for need in mechanism.lacks}
        offered = {need for mechanism in plan.mechanisms for need in mechanism.offers}
        yield replace(opened, ordinary_needs=frozenset(lacked - offered), optimise=study.optimise)


def final_profile(builder: Builder, plan: Plan) -> tuple[Profile, list[Fact]]:
    """The plan's, with what its workloads must read; and facts that turned up on the way."""
    study, target = plan.study, builder.target
    paths = command_paths(target, study) if study.marker is not None else []
    facts: list[Fact] = []
    if study.optimise:
        level = f"-O{study.optimise}"
        facts.append(Fact(name="Optimisation", value=level, command=f"{target.compiler} {level}"))
    for experiment in {point.workload.name: point.workload for point in plan.experiments}.values():
        grant = kind_of(experiment, study, builder).grant(experiment)
        paths += grant.paths
        facts += grant.facts
    profile = with_own_program(target, study, with_reading(target, plan.profile, paths))
    return settled(target, profile, target.working_directory(study.directory)), facts


def _unverified(walls: Sequence[Wall]) -> list[Caution]:
    return [
        Caution(
            code="unverified",
            message=f"{wall.name} is unverified: nothing shows that it isolates anything. "
            f"Give it a check: --check '{wall.name}=COMMAND'.",
        )
        for wall in walls
        if not wall.verified
    ]


def raise_walls(builder: Builder, plan: Plan, profile: Profile) -> Batch[Wall, str]:
    """The baseline comes first, which is the first that works here, and then its control."""
    timeout = plan.study.timeout
    own = [mechanism for mechanism in plan.mechanisms if not mechanism.mirrors_baseline]
    installed = install(builder, profile, own, plan.settings)
    walls = installed.then(lambda ready: prove(builder, ready, timeout))
    fallbacks = plan.fallbacks
    if preferred := [wall for wall in walls.ready if wall.name not in fallbacks]:
        walls = replace(walls, ready=preferred)
    walls += Batch(cautions=_unverified(walls.ready))
    if not plan.experiments:
        return walls

    first = own[0].name
    if not walls.ready or (first in walls.skipped and first in plan.named):
        raise MeasurementError(f"the baseline '{first}' cannot run: {walls.skipped[first]}")
    ready = walls.ready
    if any(point.workload.reads_the_tree for point in plan.experiments):
        ready = check_accounting(builder.target, ready, timeout)
    controls = [replace(ready[0], control=m) for m in plan.mechanisms if m.mirrors_baseline]
    return replace(walls, ready=[ready[0], *controls, *ready[1:]])
