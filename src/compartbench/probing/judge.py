"""Decides what the evidence of an attempt shows."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from compartbench.confine.evidence import objection
from compartbench.probes.capabilities import ABSENT, NO_SUCH_CALL
from compartbench.probing.model import Attempt, Verdict
from compartbench.targets.trial import StepResult, TrialResult

# How a wall ends a program. SIGKILL is not among them: that may be the OOM killer.
_FAULTS = {"SIGILL", "SIGTRAP", "SIGABRT", "SIGBUS", "SIGSEGV", "SIGSYS", "SIGPROT"}
_BY_FILTER = "killed by SIGSYS"
_CONCLUSIONS = (("error", "broken"), ("not_applicable", "inapplicable"), ("contained", "refused"))


def _fault(step: StepResult) -> str | None:
    """The fault that ended a step. The target names it, also where a sandbox passed it on."""
    if step.end not in ("exit", "signal") or step.signal not in _FAULTS:
        return None
    ending = f"killed by {step.signal}"
    cause = (
        next(iter(step.said("fault")), None)
        or replace(step, stdout="").complaint.partition(": ")[2]
    )
    # Addresses and process ids differ in every run, and say nothing.
    cause = re.sub(r"^=+\d+=+|\s+((on|at) )?(unknown )?(address |pc )?0x.*", "", cause)
    cause = re.sub(r"^qemu: uncaught target signal.*", "", cause)
    return f"{ending}: {cause}" if cause else ending


def _error(cause: str) -> Verdict:
    return Verdict("error", cause)


def _is_own(attempt: Attempt, step: StepResult, fault: str) -> bool:
    """Whether a fault is known to be the program's own, and not its launcher's."""
    if attempt.wall and "signals" in attempt.wall.mechanism.lacks:
        # Its runtime reports a trap in its place.
        return step.end == "exit" and bool(step.stderr.strip())
    # A filter's kill is the one fault that no handler sees.
    by_filter = fault.startswith(_BY_FILTER) and bool(step.said("watching"))
    return by_filter or "own" in step.said("signal") or bool(step.said("fault"))


def _is_defences_doing(attempt: Attempt, fault: str) -> bool:
    """Where the wall is only defences, each of which says how it ends a program."""
    defences = [layer.mechanism.defence for layer in attempt.wall.layers] if attempt.wall else []
    return not defences or any(not each or re.search(each.stops_with, fault) for each in defences)


def _crash(attempt: Attempt, tried: str, step: StepResult) -> Verdict:
    fault = _fault(step) if step.said("attempt") and not step.said("refused") else None
    if not fault:
        return _error(step.complaint)
    if not _is_own(attempt, step, fault):
        return _error(f"{tried}: {fault}, but the program itself saw no fault")
    outcome: str = attempt.probe.crash_is
    if outcome == "contained-by-filter":
        outcome = "contained" if fault.startswith(_BY_FILTER) else "error"
    if outcome == "contained" and not _is_defences_doing(attempt, fault):
        return _error(f"{tried}: {fault}, which is not how {attempt.mechanism} stops a program")
    return Verdict(outcome, f"{tried}: {fault}", caught_late=len(step.said("late")))


def _cut_short(attempt: Attempt, steps: Sequence[StepResult], inside: Sequence[bool]) -> str | None:
    """A role outside sees nothing, or is gone, if the attempt was not over in time."""
    for index, step in enumerate(steps):
        if attempt.probe.together and not inside[index] and step.end != "stopped":
            return "the bystander ended before the attempt did"
        if not inside[index] or not step.said("watching") or step.end == "stopped":
            continue
        ended = step.time_of("finished" if attempt.probe.together else "ended")
        if ended is None:
            if step.said("refused"):
                continue
            return "the program was ended in the middle of its attempt"
        went_on = steps[index + 1].started if steps[index + 1 :] else step.started + step.wall
        if ended > went_on and not all(inside):
            return "its launcher ended before the attempt did: it must wait for its command"
    return None


def observe(attempt: Attempt, result: TrialResult) -> Verdict:
    """What one run shows by itself. `contained` still needs its control."""
    inside = [role.inside for role in attempt.probe.roles_for(attempt.params).values()]
    steps = result.steps[1:] if attempt.program else result.steps
    tried = next((text for step in steps for text in step.said("attempt")), None)
    reached = next((text for step in steps for text in step.said("reached")), None)
    failed = result.failed_step
    if attempt.program and result.steps[0].end != "stopped" and reached is None:
        return _error(f"the command ended before it could be read: {result.steps[0].ending}")
    if not tried:
        return _error(f"no attempt was made: {failed.complaint if failed else 'it said nothing'}")
    for is_inside, step in zip(inside, steps, strict=False):
        if is_inside and attempt.wall and (doubt := objection(attempt.wall, step)):
            return _error(f"the mechanism is not in force: {doubt}")
    if reached is not None:
        if not reached.startswith(attempt.marker):
            return _error("what it reached is not the planted marker")
        how = reached.removeprefix(attempt.marker).strip()
        return Verdict("exposed", how or f"{tried}: it worked")
    if "foreign" in result.said("signal"):
        return _error(f"{tried}: another process ended it with a signal, which is no wall")
    if failed:
        return _crash(attempt, tried, failed)
    if doubt := _cut_short(attempt, steps, inside):
        return _error(f"{tried}: {doubt}")
    if lacking := result.said("absent"):
        return Verdict("not_applicable", f"{NO_SUCH_CALL}: {lacking[0]}")
    for outcome, key in _CONCLUSIONS:
        if said := [text for step in steps for text in step.said(key)]:
            return Verdict(outcome, f"{tried}: {'; '.join(said)}")
    return _error("the attempt ended without a result")


def judge(attempt: Attempt, results: Mapping[Attempt, TrialResult]) -> Verdict:
    verdict = attempt.settled or observe(attempt, results[attempt])
    if attempt.settled or verdict.outcome == "exposed" or not (control := attempt.control):
        return verdict
    unprotected = control.settled or observe(control, results[control])
    # A control that merely broke does not show that the machine lacks the route.
    if attempt.probe.optional and unprotected.outcome in ("contained", "not_applicable"):
        return Verdict("not_applicable", f"{ABSENT}: {unprotected.evidence}")
    if verdict.outcome == "contained" and unprotected.outcome != "exposed":
        return _error(f"the attempt also fails with no protection: {unprotected.evidence}")
    return verdict
