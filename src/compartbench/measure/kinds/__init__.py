"""Kinds of experiment. An experiment's `kind` names one of these modules, which has a `KIND`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic

from compartbench.batch import Batch
from compartbench.building.builder import Builder
from compartbench.experiments.model import Experiment
from compartbench.measure.model import ReadyCell, State, WantedCell
from compartbench.plugins import module_in
from compartbench.results.model import CellKey, Fact, Record
from compartbench.study.model import Study
from compartbench.targets.opened import Slot
from compartbench.targets.trial import StepResult, Trial, TrialResult


@dataclass(frozen=True)
class Grant:
    """What an experiment must be allowed to read, and what was learned in finding that out."""

    paths: Sequence[str] = ()
    facts: Sequence[Fact] = ()


@dataclass(frozen=True)
class ShortLoad:
    """A server's trial for counting: no warm-up, and an end by a signal that a counter survives."""

    trial: Trial
    # Which of its steps they are.
    server: int
    load: int
    # From the load's result: the replies inside its measured time, and those before that.
    replies: Callable[[StepResult], tuple[float, float]]


class Kind(ABC, Generic[State]):
    """How an experiment becomes a trial, and its result a record."""

    # A foreign program gives no evidence itself, so a witness vouches for it in each round.
    is_foreign = False

    def __init__(self, study: Study, builder: Builder) -> None:
        self.study, self.builder, self.target = study, builder, builder.target

    def grant(self, experiment: Experiment) -> Grant:
        """Called before any mechanism is installed."""
        return Grant()

    @abstractmethod
    def prepare(self, cells: Sequence[WantedCell]) -> Batch[ReadyCell[State], CellKey]:
        """Called once, after the cells' programs are built."""

    @abstractmethod
    def trial(self, cell: ReadyCell[State], slot: Slot) -> Trial:
        """Called once; the trial is then run in every round."""

    @abstractmethod
    def judge(self, cell: ReadyCell[State], result: TrialResult) -> Record:
        """Called only if no step failed."""

    def explain(self, cell: ReadyCell[State], result: TrialResult) -> str:
        """Why a trial with a failed step failed, if the kind knows better than the step."""
        return ""

    def load_step(self) -> int | None:
        """Which step of a trial is the measured load, where that is not the whole trial."""
        return None

    def short_loads(self, cell: ReadyCell[State], most: int, longer: int) -> list[ShortLoad]:
        """Of a server: one of up to `most` nanoseconds, and one `longer` times as long."""
        return []


def failure(
    cell: WantedCell, result: TrialResult, detail: str = "", status: str = "failed"
) -> Record:
    """The record of a trial that is no sample. Without `detail`, its failed step says why."""
    if not detail and (step := result.failed_step):
        detail = step.complaint
        if step.end == "timeout":
            status, detail = "timeout", f"{detail} (see --timeout)"
    return cell.record(status=status, detail=detail, output=result.output)


def kind_of(experiment: Experiment, study: Study, builder: Builder) -> Kind[Any]:
    kind: type[Kind[Any]] = module_in(__name__, experiment.kind, "kind").KIND
    return kind(study, builder)
