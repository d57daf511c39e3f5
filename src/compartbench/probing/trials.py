"""Runs attempts on the target."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from compartbench.confine.launch import compose, confine, confine_roles
from compartbench.confine.wall import Wall
from compartbench.experiments.model import holds
from compartbench.probing.judge import judge
from compartbench.probing.model import Attempt
from compartbench.results.model import ProbeResult, params_key, point_label
from compartbench.study.model import Study
from compartbench.targets.opened import OpenTarget
from compartbench.targets.trial import KEEP_TAIL, Fresh, Mode, Step, Trial, TrialResult

NOBODY = 65534
TIMEOUT = 30


def _trial(target: OpenTarget, study: Study, attempt: Attempt, wall: Wall) -> Trial:
    probe, slot, planted = attempt.probe, target.slot, f"{target.root}/private/planted"
    drops = probe.unprivileged_when is not None and holds(probe.unprivileged_when, attempt.params)
    user = NOBODY if drops and target.host.uid == 0 and not attempt.program else -1
    extra = [*probe.args, f"cb-control={int(attempt.is_control)}"]
    extra += [f"cb-subject-user={target.host.uid if user < 0 else user}"]
    if attempt.program:
        # The user's marker may be any text, so the reader answers with a plain one.
        extra += [f"cb-subject={attempt.program}", f"cb-token={attempt.marker}"]
    names = {"marker": attempt.marker, "reversed": attempt.marker[::-1], "planted": planted}
    steps = confine_roles(wall, probe, attempt.params, slot, extra, user=user, placeholders=names)
    # One copy that the access profile does not grant, and one that it does.
    fresh = [Fresh(planted), Fresh(f"{planted}/marker", study.marker or attempt.marker)]
    if attempt.program:
        argv, directory = [attempt.program, *study.command[1:]], study.directory
        step = Step(argv, target.working_directory(directory), mode=Mode.START, keep=KEEP_TAIL)
        steps.insert(0, confine(wall, step, replace(slot, step=len(steps))))
    else:
        fresh.append(Fresh(f"{slot.scratch}/marker", attempt.marker, user))
    name = f"the probe {point_label(probe.name, attempt.params)} under {attempt.mechanism}"
    return compose(steps, slot, name, min(TIMEOUT, study.timeout), fresh=fresh)


def _result(
    target: OpenTarget, attempt: Attempt, results: Mapping[Attempt, TrialResult]
) -> ProbeResult:
    (outcome, evidence), result = judge(attempt, results), results.get(attempt)
    output = result.output if result and outcome == "error" else ""
    return ProbeResult.model_validate(
        {
            "probe": attempt.probe.name,
            "params": attempt.params,
            "mechanism": attempt.mechanism,
            "outcome": outcome,
            "evidence": target.hide_root(evidence),
            "regions": result.said("region") if result else [],
            "output": output.replace(attempt.marker, "MARKER"),
        }
    )


def _to_run(batch: Sequence[Attempt]) -> dict[Attempt, Wall]:
    unsettled = [attempt for attempt in batch if not attempt.settled]
    controls = [a.control for a in unsettled if a.control and not a.control.settled]
    return {attempt: attempt.wall for attempt in (*controls, *unsettled) if attempt.wall}


def run_attempts(
    target: OpenTarget, study: Study, attempts: Sequence[Attempt], done: Sequence[ProbeResult]
) -> Iterator[ProbeResult]:
    """Runs those that are not `done`: one trip for each probe and its parameters."""
    stored = {(each.probe, params_key(each.params), each.mechanism) for each in done}
    batches: dict[tuple[str, str], list[Attempt]] = {}
    for attempt in attempts:
        key = (attempt.probe.name, params_key(attempt.params))
        if (*key, attempt.mechanism) not in stored:
            batches.setdefault(key, []).append(attempt)
    if not batches:
        return
    with target.workspace.supervisor() as supervisor:
        sent = [_to_run(batch) for batch in batches.values()]
        for running in sent:
            supervisor.send([_trial(target, study, *each) for each in running.items()])
        for batch, running in zip(batches.values(), sent, strict=True):
            results = dict(zip(running, supervisor.receive().trials, strict=True))
            yield from (_result(target, attempt, results) for attempt in batch)
