"""What surrounds each run of the user's command: --input, --prepare and --expect-exit."""

from collections.abc import Sequence
from pathlib import Path

from compartbench.building.sources import digest
from compartbench.confine.launch import ConfinedStep, confine
from compartbench.errors import InputError
from compartbench.measure.model import ReadyCell
from compartbench.study.model import Study
from compartbench.targets.opened import OpenTarget, Slot
from compartbench.targets.trial import KEEP_TAIL, Mode, Step, TrialResult

# It may remove an output that a profile grants, and only what exists can be granted.
_THEN_OUTPUTS = """
/bin/sh -c "$0" || exit
for p; do
  [ -e "$p" ] || { mkdir -p "${p%/*}/" && case $p in */) ;; *) : > "$p";; esac; } || exit
done
"""


def input_on(target: OpenTarget, study: Study) -> str:
    if study.input and target.is_remote:
        return f"{target.root}/bin/input-{digest(study.input)}"
    return study.input or ""


def deliver_input(target: OpenTarget, study: Study) -> None:
    if not study.input:
        return
    file = Path(study.input)
    if not file.exists():
        raise InputError(f"--input: there is no file {file}")
    if not file.is_file():
        raise InputError(f"--input: {file} is no regular file, and each run must read it anew")
    if target.is_remote:
        name = input_on(target, study).removeprefix(f"{target.root}/")
        target.workspace.upload({name: file.read_bytes()})


def preparation(target: OpenTarget, study: Study, slot: Slot) -> list[ConfinedStep]:
    """It runs outside the wall, and its time and memory are not billed."""
    if not study.prepare:
        return []
    directory, argv = target.working_directory(study.directory), ["/bin/sh", "-c", study.prepare]
    if outputs := study.access.outputs:
        argv = ["/bin/sh", "-c", _THEN_OUTPUTS, study.prepare, *outputs]
    step = Step(argv, directory, {"TMPDIR": slot.scratch}, mode=Mode.PREPARE, keep=KEEP_TAIL)
    return [ConfinedStep(step)]


def command_steps(
    cell: ReadyCell[str], study: Study, slot: Slot, cores: Sequence[int] = ()
) -> list[ConfinedStep]:
    """The command's own step is the last."""
    target = cell.wall.installed.target
    step = Step(
        [cell.state, *study.command[1:]],
        target.working_directory(study.directory),
        cores=cores,
        keep=KEEP_TAIL,
        input=input_on(target, study),
        expect_exit=study.expect_exit,
    )
    return [*preparation(target, study, slot), confine(cell.wall, step, slot)]


def why_it_failed(study: Study, result: TrialResult) -> str:
    """Empty where the failed step's own complaint says all."""
    step = result.failed_step
    if not step or step.end == "timeout":
        return ""
    if study.prepare and step is result.steps[0]:
        return f"--prepare failed: {step.complaint}"
    if study.expect_exit:
        return f"{step.complaint} (--expect-exit asks for {study.expect_exit})"
    return ""
