"""Counts taken in a pass of their own before the first round, so that they slow no timed sample."""

import statistics
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

from compartbench.batch import Batch
from compartbench.measure.instruments import Instrument, KindOf
from compartbench.measure.instruments._passes import (
    LOAD,
    LONGER,
    Counts,
    Passes,
    ProgramPasses,
    ServerPasses,
    preparing,
)
from compartbench.measure.kinds import Kind, ShortLoad
from compartbench.measure.model import AnyCell
from compartbench.measure.progress import Progress
from compartbench.results.model import Caution, CellKey
from compartbench.targets.trial import Fresh, Step, Trial, TrialResult


def _not_counted(what: str, why: object) -> Caution:
    return Caution(code="not-counted", message=f"Nothing was counted for {what}: {why}")


def _read(passes: Passes, results: Sequence[TrialResult]) -> Counts:
    for result in results:
        if step := result.failed_step:
            raise ValueError(step.complaint)
    return passes.read(results)


class Counting(Instrument, ABC):
    # Of a program's passes. A server's hold thousands of requests, and run once.
    repeats = 1

    def __enter__(self) -> Self:
        self._trials: dict[AnyCell, Trial] = {}
        return self

    @property
    def file(self) -> str:
        """For a counter's output."""
        return f"{self.target.root}/state/counts/file"

    def with_folder(self, trial: Trial) -> Trial:
        """The folder of `file` starts empty, and belongs to the program's user."""
        folder = Fresh(self.file.rpartition("/")[0], user=max(step.user for step in trial.steps))
        return replace(trial, fresh=[*trial.fresh, folder])

    @abstractmethod
    def counted(self, cell: AnyCell, step: Step) -> list[Step]:
        """The steps that run `step` and print its counts, or none if it has nothing to count."""

    @abstractmethod
    def counts(self, result: TrialResult) -> Counts:
        """Raises ValueError if they are not there."""

    def iterations(self, cell: AnyCell) -> int:
        return cell.iterations or 1

    def server_passes(self, cell: AnyCell, loads: Sequence[ShortLoad]) -> Passes:
        return ServerPasses(self, cell, loads)

    def wrap(self, cell: AnyCell, trial: Trial) -> Trial:
        if any(self.counted(cell, step) for step in trial.steps):
            self._trials[cell] = trial
        return trial

    def _passes(self, cell: AnyCell, kind: Kind[Any]) -> Passes | None:
        trial = self._trials[cell]
        if loads := kind.short_loads(cell, LOAD, LONGER):
            return self.server_passes(cell, loads)
        if len(trial.steps) == len(preparing(trial)) + 1:
            return ProgramPasses(self, cell, trial, self.iterations(cell))
        return None

    def _repeated(self, cell: AnyCell, passes: Passes) -> list[list[Trial]]:
        name = f"the counting pass of {cell.label}"
        trials = [
            replace(self.with_folder(trial), name=name, timeout=trial.timeout * 16)
            for trial in passes.trials
        ]
        return [trials] * (self.repeats if isinstance(passes, ProgramPasses) else 1)

    def before_rounds(
        self, progress: Progress, kind_of: KindOf
    ) -> Batch[tuple[CellKey, Counts], CellKey]:
        progress.stage("Counting")
        wanted = {cell: self._passes(cell, kind_of(cell.experiment)) for cell in self._trials}
        left_out = dict.fromkeys(cell.experiment.name for cell in wanted if not wanted[cell])
        cautions = [_not_counted(name, "its trial has several programs.") for name in left_out]
        planned = [(c, each, self._repeated(c, each)) for c, each in wanted.items() if each]
        trials = [trial for _, _, repeats in planned for each in repeats for trial in each]
        results, counted = iter(self.target.workspace.run(trials)), []
        for cell, passes, repeats in planned:
            answers = [[next(results) for _ in each] for each in repeats]
            try:
                readings = [_read(passes, each) for each in answers]
            except ValueError as error:
                cautions.append(_not_counted(cell.label, error))
                continue
            medians = {name: statistics.median(r[name] for r in readings) for name in readings[0]}
            counted.append((cell.key, medians))
        return Batch(counted, cautions=cautions)
