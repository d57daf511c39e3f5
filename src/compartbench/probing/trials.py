"""Runs attempts on the target."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from compartbench.access.model import NEW_NAMES
from compartbench.confine.launch import ConfinedStep, compose, confine, confine_roles
from compartbench.confine.wall import Wall
from compartbench.experiments.model import holds
from compartbench.probing.chances import judge_tries, tries_of
from compartbench.probing.model import Attempt
from compartbench.probing.together import SharedLaunch, launches, parts, route_arguments, shared_by
from compartbench.results.model import ProbeResult, params_key
from compartbench.study.model import Study
from compartbench.targets.opened import OpenTarget, Slot
from compartbench.targets.trial import KEEP_TAIL, Fresh, Mode, Step, Trial, TrialResult

NOBODY = 65534
TIMEOUT = 30
_HOLDS_MARKER = 'exec 7<"$0"; export PLANTED_SECRET="$1"; shift; exec "$@"'


def _from_a_caller_with(file: str, marker: str, confined: ConfinedStep) -> ConfinedStep:
    argv = ["/bin/sh", "-c", _HOLDS_MARKER, file, marker, *confined.step.argv]
    return replace(confined, step=replace(confined.step, argv=argv))


def _grants_dot_files(wall: Wall, directory: str) -> bool:
    profile, folder = wall.installed.profile, Path(directory)
    paths = [Path(path.removesuffix(NEW_NAMES)) for path in (*profile.read, *profile.write)]
    return profile.working_folder or any(
        folder.is_relative_to(path) or (path.parent == folder and path.name.startswith("."))
        for path in paths
    )


def _trial(target: OpenTarget, study: Study, launch: SharedLaunch, slot: Slot) -> Trial:
    wall, attempt = launch.wall, launch.attempts[0]
    probe, planted = attempt.probe, slot.folder("private/planted")
    drops = probe.unprivileged_when is not None and holds(probe.unprivileged_when, attempt.params)
    user = NOBODY if drops and target.host.uid == 0 and not attempt.program else -1
    extra = [*probe.args, *route_arguments(launch), f"cb-control={int(attempt.is_control)}"]
    extra += [f"cb-subject-user={target.host.uid if user < 0 else user}"]
    if attempt.program:
        # The user's marker may be any text, so the reader answers with a plain one.
        extra += [f"cb-subject={attempt.program}", f"cb-token={attempt.marker}"]
    names = {"marker": attempt.marker, "reversed": attempt.marker[::-1], "planted": planted}
    # Stands in for the user's working folder, where nothing may be planted.
    working = target.working_directory(study.directory or str(Path.cwd()))
    names["working"] = slot.scratch if _grants_dot_files(wall, working) else planted
    steps = confine_roles(wall, probe, attempt.params, slot, extra, user=user, placeholders=names)
    if probe.caller_holds_marker:
        steps = [_from_a_caller_with(f"{planted}/marker", attempt.marker, step) for step in steps]
    # One copy that the access profile does not grant, and one that it does.
    fresh = [Fresh(planted), Fresh(f"{planted}/marker", study.marker or attempt.marker)]
    if attempt.program:
        argv, directory = [attempt.program, *study.command[1:]], study.directory
        step = Step(argv, target.working_directory(directory), mode=Mode.START, keep=KEEP_TAIL)
        steps.insert(0, confine(wall, step, replace(slot, step=len(steps))))
    else:
        fresh.append(Fresh(f"{slot.scratch}/marker", attempt.marker, user))
    name = f"the probe {probe.label(attempt.params)} under {attempt.mechanism}"
    return compose(steps, slot, name, min(TIMEOUT, study.timeout), fresh=fresh)


def _result(
    target: OpenTarget, attempt: Attempt, results: Mapping[Attempt, TrialResult]
) -> ProbeResult:
    verdict, result = judge_tries(attempt, results), results.get(attempt)
    output = result.output if result and verdict.outcome == "error" else ""
    said = result.said("answer") if result and verdict.outcome in ("exposed", "contained") else []
    answers = {name: word == "yes" for name, _, word in (line.partition(" ") for line in said)}
    return ProbeResult.model_validate(
        {
            "probe": attempt.probe.name,
            "params": attempt.params,
            "mechanism": attempt.mechanism,
            **verdict._asdict(),
            "evidence": target.hide_root(verdict.evidence),
            "answers": answers,
            "regions": result.said("region") if result else [],
            "output": output.replace(attempt.marker, "MARKER"),
        }
    )


def _to_run(batch: Sequence[Attempt], results: Mapping[Attempt, TrialResult]) -> list[Attempt]:
    unsettled = [attempt for attempt in batch if not attempt.settled]
    controls = [a.control for a in unsettled if a.control and not a.control.settled]
    tries = [each for attempt in unsettled for each in tries_of(attempt, results)]
    return [each for each in dict.fromkeys((*controls, *tries)) if each not in results]


def _lanes_of(trips: Sequence[Sequence[SharedLaunch]], count: int) -> list[int]:
    """Routes share one list of targets, and a user's program may not bear a second copy."""
    lanes, loads = [], [0] * count
    for trip in trips:
        first = [launch.attempts[0] for launch in trip]
        is_bound = any(each.probe.together or each.program for each in first)
        lanes.append(0 if is_bound else loads.index(min(loads)))
        loads[lanes[-1]] += len(trip)
    return lanes


def _run(
    target: OpenTarget, study: Study, trips: Sequence[Sequence[SharedLaunch]]
) -> Iterator[dict[Attempt, TrialResult]]:
    """Gives the results of each trip. A route that its launch never came to has none."""
    slots = target.lanes
    lanes = _lanes_of(trips, len(slots))
    with ExitStack() as stack:
        supervisors = {n: stack.enter_context(target.workspace.supervisor()) for n in set(lanes)}
        for trip, lane in zip(trips, lanes, strict=True):
            supervisors[lane].send([_trial(target, study, launch, slots[lane]) for launch in trip])
        for trip, lane in zip(trips, lanes, strict=True):
            results = zip(trip, supervisors[lane].receive().trials, strict=True)
            yield {a: part for launch, whole in results for a, part in parts(launch, whole).items()}


def run_attempts(
    target: OpenTarget, study: Study, attempts: Sequence[Attempt], done: Sequence[ProbeResult]
) -> Iterator[ProbeResult]:
    """Runs those that are not `done`: one trip for each probe and its parameters."""
    stored = {(each.probe, params_key(each.params), each.mechanism) for each in done}
    batches: dict[object, list[Attempt]] = {}
    for each in attempts:
        if (each.probe.name, params_key(each.params), each.mechanism) not in stored:
            batches.setdefault(shared_by(each), []).append(each)

    results: dict[Attempt, TrialResult] = {}
    waiting = list(batches.values())
    while waiting:
        trips = [launches(_to_run(batch, results)) for batch in waiting]
        unfinished = []
        for news, batch in zip(_run(target, study, trips), waiting, strict=True):
            results |= news
            if not _to_run(batch, results):
                yield from (_result(target, attempt, results) for attempt in batch)
            else:
                unfinished.append(batch)
        waiting = unfinished
