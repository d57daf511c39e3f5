"""Decides what the evidence of an attempt shows."""

import re
from collections.abc import Mapping
from dataclasses import replace

from compartbench.confine.evidence import objection
from compartbench.probing.model import Attempt, Verdict
from compartbench.targets.trial import StepResult, TrialResult

# How a wall ends a program. SIGKILL is not among them: that may be the OOM killer.
_PASSED_ON = {4: "SIGILL", 5: "SIGTRAP", 6: "SIGABRT", 7: "SIGBUS", 11: "SIGSEGV", 31: "SIGSYS"}
_FAULTS = {*_PASSED_ON.values(), "SIGPROT"}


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


def _error(cause: str) -> Verdict:
    return Verdict("error", cause)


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
    if failed:
        fault = _fault(failed) if failed.said("attempt") and not failed.said("refused") else None
        if not fault:
            return _error(failed.complaint)
        return Verdict(attempt.probe.crash_is, f"{tried}: {fault}")
    for outcome, key in (("not_applicable", "inapplicable"), ("contained", "refused")):
        if said := [text for step in steps for text in step.said(key)]:
            return Verdict(outcome, f"{tried}: {'; '.join(said)}")
    return _error("the attempt ended without a result")


def judge(attempt: Attempt, results: Mapping[Attempt, TrialResult]) -> Verdict:
    verdict = attempt.settled or observe(attempt, results[attempt])
    if verdict.outcome == "contained" and (control := attempt.control):
        unprotected = control.settled or observe(control, results[control])
        if unprotected.outcome != "exposed":
            return _error(f"the attempt also fails with no protection: {unprotected.evidence}")
    return verdict
