"""Opt-in measurements around any trial. `--measure NAME` names a module with an `INSTRUMENT`."""

from collections.abc import Callable
from types import TracebackType
from typing import Any, Self

from compartbench.batch import Batch
from compartbench.experiments.model import Experiment
from compartbench.experiments.params import Value
from compartbench.measure.kinds import Kind
from compartbench.measure.model import AnyCell
from compartbench.measure.progress import Progress
from compartbench.plugins import module_in
from compartbench.results.model import Caution, CellKey, Fact, MetricInfo, Record
from compartbench.targets.opened import OpenTarget
from compartbench.targets.trial import Trial, TrialResult

KindOf = Callable[[Experiment], Kind[Any]]


class Instrument:
    """Entered before the first trial and left after the last, however the run ends."""

    def __init__(self, target: OpenTarget, setting: str) -> None:
        self.target = target
        self.setting = setting
        # What it finds out as it is entered, for the manifest.
        self.facts: list[Fact] = []
        self.cautions: list[Caution] = []
        # For a meter, which needs longer samples than the study asks for.
        self.least_sample_time = 0.0

    @property
    def has_sensor(self) -> bool:
        """Whether it found anything to read, once it is entered."""
        return True

    def watches(self, cell: AnyCell) -> bool:
        return cell.metered or not self.least_sample_time

    def warn(self, code: str, message: str) -> None:
        self.cautions.append(Caution(code=code, message=message))

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: object, trace: TracebackType | None
    ) -> None:
        return None

    def factors(self) -> dict[str, list[Value]]:
        """More dimensions of the study. They join the parameters of every cell."""
        return {}

    def metrics(self) -> dict[str, MetricInfo]:
        return {}

    def wrap(self, cell: AnyCell, trial: Trial) -> Trial:
        return trial

    def unwrap(self, cell: AnyCell, result: TrialResult) -> TrialResult:
        """The result without the steps that `wrap` added."""
        return result

    def read(self, cell: AnyCell, result: TrialResult, record: Record) -> None:
        """Adds to a good record, from the result as `unwrap` got it."""

    def before_rounds(
        self, progress: Progress, kind_of: KindOf
    ) -> Batch[tuple[CellKey, dict[str, float]], CellKey]:
        """Counts for cells, from a pass of its own. Called after `wrap`, once in a run."""
        return Batch()


def instrument_named(name: str) -> type[Instrument]:
    found: type[Instrument] = module_in(__name__, name, "instrument").INSTRUMENT
    return found
