"""What the kinds that run the user's own command share."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence

from compartbench.batch import Batch
from compartbench.building.builder import Builder
from compartbench.building.user_program import UserProgram, command_paths, user_program
from compartbench.confine.fitting import fit_program
from compartbench.confine.own_abi import already_protected
from compartbench.experiments.model import Experiment
from compartbench.measure.kinds import Grant, Kind
from compartbench.measure.kinds._around_command import deliver_input
from compartbench.measure.model import ReadyCell, WantedCell
from compartbench.measure.same_work.checking import check_same_work
from compartbench.measure.same_work.observation import Observation, Watch
from compartbench.measure.same_work.outputs import Output
from compartbench.results.model import CellKey
from compartbench.targets.trial import Trial, TrialResult


def with_program(
    builder: Builder, cells: Sequence[WantedCell], program: UserProgram
) -> Batch[ReadyCell[str], CellKey]:
    """Each cell's state is the path of the program, as built for its wall."""
    fitted = fit_program(builder, [cell.wall for cell in cells], program)
    programs = {each.wall: each for each in fitted.ready}
    ready, skipped = [], {}
    for cell in cells:
        if found := programs.get(cell.wall.name):
            ready.append(cell.ready(found.path, verified=found.verified))
        else:
            skipped[cell.key] = fitted.skipped[cell.wall.name]
    paths = {cell.wall: cell.state for cell in ready}
    protected = [each for wall, path in paths.items() for each in already_protected(wall, path)]
    return Batch(ready, skipped, cautions=[*fitted.cautions, *protected])


class UserKind(Kind[str]):
    """It runs the user's command, whose work is first compared in an untimed pass."""

    is_foreign = True

    def grant(self, experiment: Experiment) -> Grant:
        deliver_input(self.target, self.study)
        return Grant(command_paths(self.target, self.study))

    def fit(self, cells: Sequence[WantedCell]) -> Batch[ReadyCell[str], CellKey]:
        """Gets cells ready without running the command."""
        return with_program(self.builder, cells, user_program(self.target, self.study))

    def prepare(self, cells: Sequence[WantedCell]) -> Batch[ReadyCell[str], CellKey]:
        return self.fit(cells).then(lambda ready: check_same_work(self.builder, self, ready))

    def check_baseline(self, seen: Observation) -> None:
        """Raises if its first run shows that more would only waste time."""

    @abstractmethod
    def untimed(self, cell: ReadyCell[str], watch: Watch) -> Trial:
        """The trial in short, with `watch` applied to the command's confined step."""

    @abstractmethod
    def outputs(self, result: TrialResult) -> Mapping[str, Output]:
        """What an untimed trial gave, by a name that can begin a sentence."""
