"""A program that runs once in each sample, such as one whose start is timed."""

from collections.abc import Sequence

from compartbench.batch import Batch
from compartbench.confine.launch import compose, confine_roles
from compartbench.measure.kinds import Kind, failure
from compartbench.measure.kinds._harness import sample, unproven
from compartbench.measure.model import ReadyCell, WantedCell
from compartbench.results.model import CellKey, Record
from compartbench.targets.opened import Slot
from compartbench.targets.trial import Trial, TrialResult


class Once(Kind[None]):
    def prepare(self, cells: Sequence[WantedCell]) -> Batch[ReadyCell[None], CellKey]:
        return Batch([cell.ready(None) for cell in cells])

    def trial(self, cell: ReadyCell[None], slot: Slot) -> Trial:
        steps = confine_roles(cell.wall, cell.experiment, cell.params, slot)
        tracked = cell.experiment.measures("peak_rss")
        return compose(steps, slot, cell.label, self.study.timeout, track_memory=tracked)

    def judge(self, cell: ReadyCell[None], result: TrialResult) -> Record:
        step, given = result.steps[-1], {}
        stamps = [*step.said("entered")[:1], *step.said("leaving")[:1]]
        if len(stamps) == 2 and all(map(str.isdigit, stamps)):
            entered, leaving = (int(stamp) - step.started for stamp in stamps)
            if not 0 < entered <= leaving < step.wall:
                return failure(cell, result, "the clock inside disagrees with the one outside")
            given = {"launch": float(entered), "exit": float(step.wall - leaving)}
        return unproven(cell, result) or sample(cell, result, given)


KIND = Once
