"""Taking turns: the mechanisms of a round are alive together, and so meet the same machine.

A kind of experiment can take turns if one of these modules has its name, and a `TURNS`.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from compartbench.experiments.model import Experiment
from compartbench.measure.kinds import Kind
from compartbench.measure.model import AnyCell
from compartbench.plugins import module_in, names_in
from compartbench.results.model import Record
from compartbench.targets.opened import Slot
from compartbench.targets.trial import Trial, TrialResult

# A figure's value in each turn, by metric.
Slices = dict[str, list[float]]


class Turns(ABC):
    """How the cells of one point take turns. The first of them is the baseline."""

    def __init__(self, kind: Kind[Any], cells: Sequence[AnyCell]) -> None:
        self.kind, self.cells, self.baseline = kind, cells, cells[0]

    def obstacle(self, cell: AnyCell) -> str | None:
        """Why it cannot take turns, even if the user asks for them."""
        return None

    def pilot(self, slot: Slot) -> Trial:
        """A trial of the baseline alone, which shows whether turns suit the work."""
        return self.kind.trial(self.baseline, slot)

    def drawback(self, pilot: TrialResult) -> str | None:
        """Why turns would tell less than rounds run apart."""
        return None

    def is_plain(self, cell: AnyCell) -> bool:
        """Whether it differs so much from the baseline that turns would add only their bias."""
        return False

    @abstractmethod
    def trial(self, cell: AnyCell, slot: Slot) -> Trial:
        """As the kind's own, but to be alive beside the others."""

    @abstractmethod
    def judge(self, cell: AnyCell, result: TrialResult) -> tuple[Record, Slices]:
        """Called only if no step failed. The record holds only what turns measure rightly."""

    def explain(self, cell: AnyCell, result: TrialResult) -> str:
        return self.kind.explain(cell, result)

    @property
    def cores(self) -> Sequence[int]:
        """Where the turn is handed on."""
        return self.kind.target.cores("one-core")


def can_take_turns(experiment: Experiment) -> bool:
    return experiment.kind in names_in(__name__)


def turns_of(kind: Kind[Any], cells: Sequence[AnyCell]) -> Turns | None:
    if not can_take_turns(cells[0].experiment):
        return None
    turns: type[Turns] = module_in(__name__, cells[0].experiment.kind, "kind").TURNS
    return turns(kind, cells)
