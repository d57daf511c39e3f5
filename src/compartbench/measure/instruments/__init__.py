"""Opt-in measurements around any trial. `--measure NAME` names a module with an `INSTRUMENT`."""

from types import TracebackType
from typing import Self

from compartbench.experiments.params import Value
from compartbench.plugins import module_in
from compartbench.results.model import Manifest, MetricInfo, Record
from compartbench.study.site import Cell, Site
from compartbench.targets.trial import Trial, TrialResult


class Instrument:
    """Entered before the first trial and left after the last, however the run ends."""

    def __init__(self, site: Site, setting: str) -> None:
        self.site = site
        self.setting = setting

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: object, trace: TracebackType | None
    ) -> None:
        return None

    def factors(self) -> dict[str, list[Value]]:
        """More dimensions of the study. They join the parameters of every cell."""
        return {}

    def metrics(self, cell: Cell) -> dict[str, MetricInfo]:
        return {}

    def wrap(self, cell: Cell, trial: Trial) -> Trial:
        return trial

    def unwrap(self, cell: Cell, result: TrialResult) -> TrialResult:
        """The result without the steps that `wrap` added."""
        return result

    def read(self, cell: Cell, result: TrialResult, record: Record) -> None:
        """Adds to a good record, from the result as `unwrap` got it."""

    def finish(self, manifest: Manifest) -> None:
        """Called after the last round."""


def instrument_named(name: str) -> type[Instrument]:
    found: type[Instrument] = module_in(__name__, name, "instrument").INSTRUMENT
    return found
