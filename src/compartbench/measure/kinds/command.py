"""The user's own command, timed from outside by the supervisor."""

from collections.abc import Mapping
from dataclasses import replace

from compartbench.confine.launch import compose
from compartbench.measure.kinds import failure
from compartbench.measure.kinds._around_command import command_steps, why_it_failed
from compartbench.measure.kinds._harness import sample
from compartbench.measure.kinds._user_program import UserKind
from compartbench.measure.model import ReadyCell
from compartbench.measure.same_work.checking import causes_of
from compartbench.measure.same_work.observation import KEEP_OUTPUT, Watch
from compartbench.measure.same_work.outputs import Output, streams
from compartbench.results.model import Caution, Record
from compartbench.targets.opened import Slot
from compartbench.targets.trial import Trial, TrialResult

# In nanoseconds, between two looks at the memory of a process tree.
LONG_GAP = 100_000_000
# In bytes: what starting a few dozen small programs touches.
_LITTLE_MEMORY = 16 << 20
_PEAK_MISSED = Caution(
    code="peak-missed",
    message="the memory of its process tree could only seldom be sampled. The peak may have been "
    "missed, so peak_rss is a lower bound.",
)


def may_have_missed_peak(result: TrialResult) -> bool:
    """A shorter gap matters too, if the tree touched far more memory than it was seen to hold."""
    wall = result.steps[-1].wall
    if result.touched > 2 * result.peak_rss + _LITTLE_MEMORY:
        return result.memory_gap > min(LONG_GAP, wall / 4)
    return result.memory_gap > max(LONG_GAP, wall / 10)


class Command(UserKind):
    def untimed(self, cell: ReadyCell[str], watch: Watch) -> Trial:
        slot = self.target.slot
        *before, own = command_steps(cell, self.study, slot)
        steps = [*before, replace(own, step=watch(own.step))]
        return compose(steps, slot, cell.label, self.study.timeout)

    def outputs(self, result: TrialResult) -> Mapping[str, Output]:
        return streams(result.steps[-1], KEEP_OUTPUT)

    def trial(self, cell: ReadyCell[str], slot: Slot) -> Trial:
        steps = command_steps(cell, self.study, slot)
        return compose(steps, slot, cell.label, self.study.timeout, track_memory=True)

    def explain(self, cell: ReadyCell[str], result: TrialResult) -> str:
        step = result.failed_step
        if not step or step.end == "timeout":
            return ""
        return (why_it_failed(self.study, result) or step.complaint) + causes_of(cell)

    def judge(self, cell: ReadyCell[str], result: TrialResult) -> Record:
        if result.killed:
            return failure(cell, result, "it left a process running, whose work was cut short")
        # Its output is the user's, and is not read as the harness's.
        silent = replace(result, steps=[replace(result.steps[-1], stdout="")])
        record = sample(cell, silent)
        if cell.hides_cpu:
            metrics = cell.experiment.metrics
            record.values = {n: v for n, v in record.values.items() if metrics[n].source != "cpu"}
        if may_have_missed_peak(result):
            record.warnings.append(_PEAK_MISSED)
        return record.model_copy(update={"proof": "none", "wall": result.steps[-1].wall})


KIND = Command
