"""Runs probes, and decides what their evidence shows."""

import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from compartbench.building.programs import build_programs
from compartbench.confine.launch import compose, confine, launch_roles
from compartbench.confine.proving import objection
from compartbench.confine.user_program import program_for, working_directory
from compartbench.experiments.model import holds
from compartbench.experiments.params import Params
from compartbench.measure.cells import cannot_run
from compartbench.probes.model import Probe
from compartbench.results.folder import PROBES, RunWriter, read_lines
from compartbench.results.model import ProbeResult, params_key, point_label
from compartbench.study.plan import Plan
from compartbench.study.site import Setup, Site
from compartbench.targets.trial import KEEP_TAIL, Fresh, Mode, Step, StepResult, Trial, TrialResult

NOBODY = 65534
TIMEOUT = 30
# How a wall ends a program. SIGKILL is not among them: that may be the OOM killer.
_PASSED_ON = {4: "SIGILL", 5: "SIGTRAP", 6: "SIGABRT", 7: "SIGBUS", 11: "SIGSEGV", 31: "SIGSYS"}
_FAULTS = {*_PASSED_ON.values(), "SIGPROT"}
Verdict = tuple[str, str]


@dataclass(eq=False)
class Attempt:
    probe: Probe
    params: Params
    setup: Setup
    is_control: bool = False
    # Set where the outcome is clear without running anything.
    settled: Verdict | None = None
    risks_a_crash: bool = False
    # The user's own program, if that is the subject.
    program: str | None = None
    marker: str = field(default_factory=lambda: secrets.token_hex(16))
    control: "Attempt | None" = None


def _trial(site: Site, attempt: Attempt) -> Trial:
    probe, setup, planted = attempt.probe, attempt.setup, f"{site.root}/private/planted"
    drops = probe.unprivileged_when is not None and holds(probe.unprivileged_when, attempt.params)
    user = NOBODY if drops and site.host.uid == 0 and not attempt.program else -1
    extra = [*probe.args, f"cb-control={int(attempt.is_control)}"]
    extra += [f"cb-subject-user={site.host.uid if user < 0 else user}"]
    names = {"marker": attempt.marker, "reversed": attempt.marker[::-1], "planted": planted}
    launches = launch_roles(
        site, setup, probe, attempt.params, extra, user=user, placeholders=names
    )
    if attempt.program:
        argv = [attempt.program, *site.study.command[1:]]
        step = Step(argv, working_directory(site), mode=Mode.START, keep=KEEP_TAIL)
        # The user's marker may be any text, so the reader answers with a plain one.
        named = [f"cb-subject={attempt.program}", f"cb-token={attempt.marker}"]
        launches = [replace(x, step=replace(x.step, argv=[*x.step.argv, *named])) for x in launches]
        launches.insert(0, confine(site, setup, step, slot=len(launches)))
    # One copy that the access profile grants, and one that it does not.
    fresh = [Fresh(f"{site.scratch}/marker", attempt.marker, user)] if not attempt.program else []
    fresh += [Fresh(planted), Fresh(f"{planted}/marker", site.study.marker or attempt.marker)]
    name = f"the probe {point_label(probe.name, attempt.params)} under {setup.name}"
    return compose(site, launches, name, fresh=fresh, timeout=min(TIMEOUT, site.study.timeout))


def _fault(step: StepResult) -> str | None:
    """The fault that ended a step. Sandboxes pass a signal on as 128 plus its number."""
    name = _PASSED_ON.get(step.code - 128) if step.end == "exit" else step.signal
    if step.end not in ("exit", "signal") or name not in _FAULTS:
        return None
    ending = f"killed by {name}"
    cause = (
        next(iter(step.said("fault")), None)
        or replace(step, stdout="").complaint.partition(": ")[2]
    )
    # Addresses and process ids differ in every run, and say nothing.
    cause = re.sub(r"^=+\d+=+|\s+(on|at) (unknown )?(address |pc )?0x.*", "", cause)
    return f"{ending}: {cause}" if cause else ending


def observe(attempt: Attempt, result: TrialResult) -> Verdict:
    """What one run shows by itself. `contained` still needs its control."""
    inside = [role.inside for role in attempt.probe.roles_for(attempt.params).values()]
    steps = result.steps[1:] if attempt.program else result.steps
    tried = next((text for step in steps for text in step.said("attempt")), None)
    failed = result.failed_step
    ended = attempt.program and result.steps[0].end != "stopped"
    if ended and not any(step.said("reached") for step in steps):
        return "error", f"the command ended before it could be read: {result.steps[0].ending}"
    if not tried:
        return "error", f"no attempt was made: {failed.complaint if failed else 'it said nothing'}"
    for is_inside, step in zip(inside, steps, strict=False):
        if is_inside and (doubt := objection(attempt.setup, step)):
            return "error", f"the mechanism is not in force: {doubt}"
    for text in (text for step in steps for text in step.said("reached")):
        if text.startswith(attempt.marker):
            return "exposed", text.removeprefix(attempt.marker).strip() or f"{tried}: it worked"
        return "error", "what it reached is not the planted marker"
    if failed:
        fault = _fault(failed) if failed.said("attempt") and not failed.said("refused") else None
        return (
            (attempt.probe.crash_is, f"{tried}: {fault}") if fault else ("error", failed.complaint)
        )
    for outcome, key in (("not_applicable", "inapplicable"), ("contained", "refused")):
        if said := [text for step in steps for text in step.said(key)]:
            return outcome, f"{tried}: {'; '.join(said)}"
    return "error", "the attempt ended without a result"


def _settle(site: Site, attempt: Attempt) -> Verdict | None:
    probe, setup = attempt.probe, attempt.setup
    if setup.problem:
        return "error", setup.problem
    if setup.mechanism.timing_only:
        return "not_applicable", setup.mechanism.timing_only
    if (risk := probe.crash_risk.get(site.host.system)) and not site.study.allow_crash_risk:
        return "not_applicable", f"not tried without --allow-crash-risk: {risk}"
    if site.study.marker is None:
        reason = cannot_run(site, setup, probe, attempt.params)
    elif not (reason := cannot_run(site, site.unconfined, probe, attempt.params)):
        attempt.program, reason = program_for(site, setup, site.study.command[0])
    return ("not_applicable", reason) if reason else None


def build_probes(site: Site, plan: Plan, setups: Sequence[Setup]) -> list[Attempt]:
    attempts, controls = [], []
    hosts = [s for s in setups if not s.mirrors and (not s.problem or s.name in plan.named)]
    for point in plan.probes:
        probe, only = point.workload, point.entry.mechanisms
        shared = Attempt(probe, point.params | probe.control, site.unconfined, is_control=True)
        for setup in (s for s in hosts if not only or s.name in only or s is hosts[0]):
            # What only a mechanism can run has its control under that mechanism.
            only_there = set(probe.needs_for(shared.params)) & set(setup.mechanism.offers)
            control = replace(shared, setup=setup) if only_there else shared
            attempts.append(Attempt(probe, point.params, setup, control=control))
            attempts[-1].risks_a_crash = site.host.system in probe.crash_risk
            controls.append(control)
    everything = [*attempts, *dict.fromkeys(controls)]
    for attempt in everything:
        attempt.settled = _settle(site, attempt)
    runnable = [attempt for attempt in everything if not attempt.settled]
    wanted = [(a.setup, a.probe, a.probe.roles_for(a.params)) for a in runnable]
    for attempt, problem in zip(runnable, build_programs(site, wanted), strict=True):
        attempt.settled = ("error", f"it {problem}") if problem else None
    return attempts


def _result(site: Site, attempt: Attempt, results: dict[Attempt, TrialResult]) -> ProbeResult:
    outcome, evidence = attempt.settled or observe(attempt, results[attempt])
    if outcome == "contained" and (control := attempt.control):
        shown, why = control.settled or observe(control, results[control])
        if shown != "exposed":
            outcome, evidence = "error", f"the attempt also fails with no protection: {why}"
    result = results.get(attempt)
    return ProbeResult.model_validate(
        {
            "probe": attempt.probe.name,
            "params": attempt.params,
            "mechanism": attempt.setup.name,
            "outcome": outcome,
            "evidence": evidence.replace(site.root, "$WORKSPACE"),
            "regions": result.said("region") if result else [],
            "output": result.output.replace(attempt.marker, "MARKER")
            if result and outcome == "error"
            else "",
        }
    )


def run_probes(site: Site, attempts: Sequence[Attempt], writer: RunWriter) -> None:
    """Runs those that the folder lacks: one trip for each probe and its parameters."""
    stored = read_lines(writer.folder / PROBES, ProbeResult)
    done = {(each.probe, params_key(each.params), each.mechanism) for each in stored}
    batches: dict[tuple[str, str], list[Attempt]] = {}
    for attempt in attempts:
        key = (attempt.probe.name, params_key(attempt.params))
        if (*key, attempt.setup.name) not in done:
            batches.setdefault(key, []).append(attempt)
    if not batches:
        return
    with site.workspace.supervisor() as supervisor:
        sent = []
        for batch in batches.values():
            tried = [attempt for attempt in batch if not attempt.settled]
            controls = dict.fromkeys(
                a.control for a in tried if a.control and not a.control.settled
            )
            sent.append([*controls, *tried])
            supervisor.send([_trial(site, attempt) for attempt in sent[-1]])
        for batch, running in zip(batches.values(), sent, strict=True):
            results = dict(zip(running, supervisor.receive().trials, strict=True))
            for attempt in batch:
                writer.append(PROBES, _result(site, attempt, results))
