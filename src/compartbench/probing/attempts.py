"""Crosses probes with walls, and builds what each attempt needs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from compartbench.batch import Batch
from compartbench.building.builder import Builder
from compartbench.building.programs import build_programs
from compartbench.building.user_program import user_program
from compartbench.confine.fitting import cannot_run, fit_program
from compartbench.confine.wall import Wall
from compartbench.probes.model import Probe
from compartbench.probing.chances import with_repeats
from compartbench.probing.model import Attempt, Verdict
from compartbench.results.model import Caution
from compartbench.study.plan import Plan, Point


def _attempts_at(
    point: Point[Probe], names: Sequence[str], walls: Mapping[str, Wall], system: str
) -> list[Attempt]:
    """`names` may hold mechanisms that have no wall. The first one is tried in any case."""
    probe = point.workload
    attempts, controls = [], dict[str, Attempt]()
    for name in (n for n in names if point.entry.is_for(n) or n == names[0]):
        control, wall = None, walls.get(name)
        if wall:
            params = point.params | probe.control
            plain = wall.undefended
            # Those that are built and launched alike share one.
            alike = repr((plain.mechanism.build, plain.mechanism.launch))
            shared = controls.setdefault(alike, Attempt(probe, params, plain.name, plain, True))
            # What only a mechanism can run has its control under that mechanism.
            only_there = set(probe.needs_for(params)) & set(wall.mechanism.offers)
            control = replace(shared, mechanism=name, wall=wall) if only_there else shared
        risky = system in probe.crash_risk
        attempts.append(
            Attempt(probe, point.params, name, wall, risks_a_crash=risky, control=control)
        )
    return attempts


def _not_applicable(attempt: Attempt, reason: str) -> Attempt:
    return replace(attempt, settled=Verdict("not_applicable", reason))


def _settle(
    builder: Builder, plan: Plan, attempt: Attempt, wall: Wall
) -> tuple[Attempt, Sequence[Caution]]:
    """Settles what cannot be tried, and gives the rest the user's program, if that is wanted."""
    study, probe = plan.study, attempt.probe
    if wall.mechanism.timing_only:
        return _not_applicable(attempt, wall.mechanism.timing_only), ()
    if (risk := probe.crash_risk.get(builder.target.host.system)) and not study.allow_crash_risk:
        return _not_applicable(attempt, f"not tried without --allow-crash-risk: {risk}"), ()
    has_own_subject = study.marker is None
    if reason := cannot_run(wall if has_own_subject else wall.unconfined, probe, attempt.params):
        return _not_applicable(attempt, reason), ()
    if has_own_subject:
        return attempt, ()
    fitted = fit_program(builder, [wall], user_program(builder.target, study))
    if not fitted.ready:
        return _not_applicable(attempt, fitted.skipped[wall.name]), ()
    return replace(attempt, program=fitted.ready[0].path), fitted.cautions


def _not_built(attempt: Attempt, problem: str) -> Attempt:
    # gcc's part for C++ is a package of its own.
    if "cc1plus" in problem:
        return _not_applicable(attempt, "it needs a C++ compiler, such as g++")
    return replace(attempt, settled=Verdict("error", f"it {problem}"))


def _unbuildable(builder: Builder, attempts: Sequence[Attempt]) -> dict[Attempt, Attempt]:
    """Builds their programs, and settles those for which that fails."""
    wanted = {
        a: (a.wall.installed, a.probe, [*a.probe.roles_for(a.params)]) for a in attempts if a.wall
    }
    keys = {a: (id(host), probe.name, *roles) for a, (host, probe, roles) in wanted.items()}
    requests = {keys[attempt]: request for attempt, request in wanted.items()}
    problems = dict(zip(requests, build_programs(builder, [*requests.values()]), strict=True))
    return {a: _not_built(a, problem) for a, key in keys.items() if (problem := problems[key])}


def walls_to_probe(plan: Plan, walls: Sequence[Wall]) -> list[Wall]:
    """Not those that are there only to be compared with."""
    return [
        wall
        for wall in walls
        if not wall.control and (wall.name in plan.named or not wall.mechanism.joins_children)
    ]


def prepare_attempts(builder: Builder, plan: Plan, walls: Batch[Wall, str]) -> Batch[Attempt, str]:
    """A mechanism that was named and does not work gets an error for every probe."""
    working = {wall.name: wall for wall in walls_to_probe(plan, walls.ready)}
    named = [m.name for m in plan.mechanisms if m.name in walls.skipped and m.name in plan.named]
    order = [mechanism.name for mechanism in plan.mechanisms]
    names = sorted([*working, *named], key=order.index)
    system = builder.target.host.system
    attempts = [each for p in plan.probes for each in _attempts_at(p, names, working, system)]

    controls = dict.fromkeys(each.control for each in attempts if each.control)
    prepared: dict[Attempt, Attempt] = {}
    cautions: list[Caution] = []
    for each in (*attempts, *controls):
        if each.wall:
            prepared[each], said = _settle(builder, plan, each, each.wall)
            cautions += said
        else:
            prepared[each] = replace(each, settled=Verdict("error", walls.skipped[each.mechanism]))

    prepared |= _unbuildable(builder, [a for a, ready in prepared.items() if not ready.settled])
    ready = [replace(prepared[a], control=a.control and prepared[a.control]) for a in attempts]
    return Batch(list(map(with_repeats, ready)), cautions=cautions)
