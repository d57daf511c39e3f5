"""The user's own command, timed from outside by the supervisor."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from compartbench.batch import Batch
from compartbench.building.user_program import command_paths, user_program
from compartbench.confine.launch import compose
from compartbench.confine.wall import Wall
from compartbench.experiments.model import Experiment
from compartbench.measure.kinds import Grant, Kind, failure
from compartbench.measure.kinds._around_command import command_steps, deliver_input, why_it_failed
from compartbench.measure.kinds._harness import sample
from compartbench.measure.kinds._user_program import with_program
from compartbench.measure.model import ReadyCell, WantedCell
from compartbench.results.model import Caution, CellKey, Record
from compartbench.targets.opened import Slot
from compartbench.targets.trial import KEEP_TAIL, Trial, TrialResult


def _differences(outputs: Mapping[Wall, str]) -> Iterator[Caution]:
    """Only an output that the baseline and its control agree on can accuse a mechanism."""
    by_name = {wall.name: text for wall, text in outputs.items()}
    for control in (wall for wall in outputs if wall.control):
        baseline = control.mechanism.name
        if by_name.get(baseline) != outputs[control]:
            continue
        for name in (name for name, text in by_name.items() if text != outputs[control]):
            message = f"Under {name} the command prints something else than under {baseline}"
            yield Caution(code="output-differs", message=f"{message}: it may do other work.")


class Command(Kind[str]):
    is_foreign = True

    def grant(self, experiment: Experiment) -> Grant:
        deliver_input(self.target, self.study)
        return Grant(command_paths(self.target, self.study))

    def prepare(self, cells: Sequence[WantedCell]) -> Batch[ReadyCell[str], CellKey]:
        program = user_program(self.target, self.study)
        return with_program(self.builder, cells, program).then(self._try_once)

    def _try_once(self, cells: Sequence[ReadyCell[str]]) -> Batch[ReadyCell[str], CellKey]:
        """This run warms the caches, and is the only look that we get at the command's work."""
        results = self.target.workspace.run([self.trial(c, self.target.slot) for c in cells])
        ready, failures, outputs = [], [], {}
        for cell, result in zip(cells, results, strict=True):
            if result.steps[-1].end == "timeout":
                failures.append(failure(cell, result))
                continue
            ready.append(cell)
            if not result.failed_step:
                outputs[cell.wall] = result.stdout[-KEEP_TAIL:]
        return Batch(ready, failures=failures, cautions=list(_differences(outputs)))

    def trial(self, cell: ReadyCell[str], slot: Slot) -> Trial:
        steps = command_steps(cell, self.study, slot)
        return compose(steps, slot, cell.label, self.study.timeout, track_memory=True)

    def explain(self, cell: ReadyCell[str], result: TrialResult) -> str:
        return why_it_failed(self.study, result)

    def judge(self, cell: ReadyCell[str], result: TrialResult) -> Record:
        if result.killed:
            return failure(cell, result, "it left a process running, whose work was cut short")
        # Its output is the user's, and is not read as the harness's.
        silent = replace(result, steps=[replace(result.steps[-1], stdout="")])
        own = {"proof": "none", "wall": result.steps[-1].wall}
        return sample(cell, silent).model_copy(update=own)


KIND = Command
