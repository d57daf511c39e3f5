"""The witness, a small program that looks at the wall around it, and what its sights show."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from compartbench.confine.launch import compose, confine, confine_roles
from compartbench.confine.wall import Wall
from compartbench.definitions import validate
from compartbench.experiments.model import Workload, read_workload, with_programs
from compartbench.targets.trial import Step, StepResult, Trial, TrialResult


@cache
def witness() -> Workload:
    path = Path(__file__).parent / "witness" / "witness.toml"
    return with_programs(validate(Workload, read_workload(path), path), path)


def witness_trial(wall: Wall, timeout: float, *extra: str) -> Trial:
    slot = wall.installed.target.slot
    steps = confine_roles(wall, witness(), {}, slot, extra)
    name = f"the witness under {wall.name}"
    return compose(steps, slot, name, timeout, track_memory=bool(extra))


def check_trial(wall: Wall, check: str, timeout: float) -> Trial:
    slot = wall.installed.target.slot
    step = confine(wall, Step(["/bin/sh", "-c", check]), slot, is_ours=True)
    return compose([step], slot, f"the check under {wall.name}", timeout)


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
    return objection(wall, results[0].steps[0]) if _has_witness(wall) else None
