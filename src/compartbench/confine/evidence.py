"""The witness, a small program that looks at the wall around it, and what its sights show."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from compartbench.confine.launch import compose, confine, confine_roles
from compartbench.confine.wall import Wall
from compartbench.definitions import validate
from compartbench.experiments.model import Workload, read_workload, with_programs
from compartbench.targets.opened import Slot
from compartbench.targets.trial import Step, StepResult, Trial, TrialResult

# A wrapper may hide an exit status, or make one up. So the check tells its own, from inside.
_REPORTS_STATUS = """(check=$1; shift; eval "$check"); printf '\\n@cb checked %s\\n' $?"""


@cache
def witness() -> Workload:
    path = Path(__file__).parent / "witness" / "witness.toml"
    return with_programs(validate(Workload, read_workload(path), path), path)


def witness_trial(wall: Wall, timeout: float, *extra: str, slot: Slot | None = None) -> Trial:
    slot = slot or wall.installed.target.slot
    steps = confine_roles(wall, witness(), {}, slot, extra)
    name = f"the witness under {wall.name}"
    return compose(steps, slot, name, timeout, track_memory=bool(extra))


def check_trial(wall: Wall, check: str, timeout: float) -> Trial:
    slot = wall.installed.target.slot
    step = confine(wall, Step(["/bin/sh", "-c", _REPORTS_STATUS, "sh", check]), slot, is_ours=True)
    return compose([step], slot, f"the check under {wall.name}", timeout)


def check_status(result: TrialResult) -> str | None:
    """What the check said of itself: None if it never came to its end."""
    return next(reversed(result.said("checked")), None)


def check_failure(result: TrialResult) -> str | None:
    step, status = result.steps[0], check_status(result)
    if status is None:
        return f"it did not come to its end: {step.complaint}"
    if status != "0":
        return replace(step, end="exit", code=int(status) if status.isdecimal() else 1).complaint
    return None if step.ok else step.complaint


def sights(step: StepResult) -> list[str]:
    return [line.partition(" ")[2] for line in step.said("saw")]


def objection(wall: Wall, step: StepResult) -> str | None:
    """Why a harness program's own evidence does not prove the mechanism, or None if it does."""
    return wall.mechanism.proof.objection(sights(step), wall.outside)


def _has_witness(wall: Wall) -> bool:
    return bool(wall.mechanism.proof.see) and wall.mechanism.changes_launch


def round_trials(wall: Wall, timeout: float) -> list[Trial]:
    """What vouches, in each round, for programs that cannot give evidence themselves."""
    trials = [witness_trial(wall, timeout)] if _has_witness(wall) else []
    if check := wall.mechanism.proof.check:
        trials.append(check_trial(wall, check, timeout))
    return trials


def round_objection(wall: Wall, results: Sequence[TrialResult]) -> str | None:
    for result in results:
        if step := result.failed_step:
            return f"its proof failed: {step.complaint}"
    if wall.mechanism.proof.check and (failure := check_failure(results[-1])):
        return f"its proof failed: {failure}"
    return objection(wall, results[0].steps[0]) if _has_witness(wall) else None
