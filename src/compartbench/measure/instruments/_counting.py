"""Counts taken in a pass of their own before the first round, so that they slow no timed sample."""

import math
import statistics
from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Self

from compartbench.batch import Batch
from compartbench.measure.instruments import Instrument
from compartbench.measure.model import AnyCell
from compartbench.measure.progress import Progress
from compartbench.results.model import Caution, CellKey
from compartbench.targets.trial import Mode, Step, Trial, TrialResult


def round_up(number: int, multiple: int) -> int:
    return math.ceil(number / multiple) * multiple


def _preparing(trial: Trial) -> list[Step]:
    return [step for step in trial.steps if step.mode is Mode.PREPARE]


class Counting(Instrument, ABC):
    """A loop is run at two lengths. The difference leaves out the program's start and set-up."""

    repeats = 1

    def __enter__(self) -> Self:
        self._trials: dict[AnyCell, Trial] = {}
        return self

    @abstractmethod
    def counted(self, cell: AnyCell, step: Step) -> list[Step]:
        """The steps that run `step` and print its counts, or none if it has nothing to count."""

    @abstractmethod
    def counts(self, result: TrialResult) -> dict[str, float]:
        """Raises ValueError if they are not there."""

    def iterations(self, cell: AnyCell) -> int:
        return cell.iterations or 1

    def wrap(self, cell: AnyCell, trial: Trial) -> Trial:
        if len(trial.steps) == len(_preparing(trial)) + 1 and self.counted(cell, trial.steps[-1]):
            self._trials[cell] = trial
        return trial

    def _passes(self, cell: AnyCell) -> list[Trial]:
        trial, passes = self._trials[cell], []
        # The harness warms up for 1 + n/8 iterations, so n is a multiple of 8.
        short = round_up(self.iterations(cell), multiple=8)
        for length in (short, 2 * short) if cell.iterations else (0,):
            frozen, step = f"iterations={cell.iterations}", trial.steps[-1]
            argv = [f"iterations={length}" if word == frozen else word for word in step.argv]
            steps = [*_preparing(trial), *self.counted(cell, replace(step, argv=argv))]
            name = f"the counting pass of {cell.label}"
            passes.append(replace(trial, steps=steps, name=name, timeout=trial.timeout * 16))
        return passes

    def _read(self, cell: AnyCell, results: list[TrialResult]) -> dict[str, float]:
        for result in results:
            if step := result.failed_step:
                raise ValueError(step.complaint)
        first = len(_preparing(self._trials[cell]))
        results = [replace(result, steps=result.steps[first:]) for result in results]
        if not cell.iterations:
            return {f"{name} per run": count for name, count in self.counts(results[0]).items()}
        short, long = map(self.counts, results)
        lines = [line.split() for line in results[0].said("metric")]
        if not lines or not results[1].said("checksum"):
            raise ValueError("the program did not finish")
        operations = int(lines[0][2]) * 9 / 8
        return {f"{name} per operation": (long[name] - short[name]) / operations for name in short}

    def before_rounds(self, progress: Progress) -> Batch[tuple[CellKey, dict[str, float]], CellKey]:
        progress.stage("Counting")
        passes = {cell: self._passes(cell) for cell in self._trials}
        trials = [trial for each in passes.values() for trial in each * self.repeats]
        results = iter(self.target.workspace.run(trials))
        counted, cautions = [], []
        for cell, own in passes.items():
            repeats = [[next(results) for _ in own] for _ in range(self.repeats)]
            try:
                readings = [self._read(cell, each) for each in repeats]
            except ValueError as error:
                message = f"Nothing was counted for {cell.label}: {error}"
                cautions.append(Caution(code="not-counted", message=message))
                continue
            medians = {name: statistics.median(r[name] for r in readings) for name in readings[0]}
            counted.append((cell.key, medians))
        return Batch(counted, cautions=cautions)
