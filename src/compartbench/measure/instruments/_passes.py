"""The trials that count one cell, and how their counts become a figure for one unit of work."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Protocol

from compartbench.measure.kinds import ShortLoad
from compartbench.measure.model import AnyCell
from compartbench.targets.trial import Mode, Step, Trial, TrialResult

Counts = dict[str, float]
# The most nanoseconds of a server's shorter load, and how many times as long the other is.
LOAD, LONGER = 10**9, 3


class Counter(Protocol):
    def counted(self, cell: AnyCell, step: Step) -> list[Step]: ...
    def counts(self, result: TrialResult) -> Counts: ...


class Passes(ABC):
    trials: list[Trial]

    @abstractmethod
    def read(self, results: Sequence[TrialResult]) -> Counts:
        """Gets no failed step. Raises ValueError if the counts are not there."""


def round_up(number: int, multiple: int) -> int:
    return math.ceil(number / multiple) * multiple


def preparing(trial: Trial) -> list[Step]:
    return [step for step in trial.steps if step.mode is Mode.PREPARE]


class ProgramPasses(Passes):
    """A loop is run at two lengths. The difference leaves out the program's start and set-up."""

    def __init__(self, counter: Counter, cell: AnyCell, trial: Trial, iterations: int) -> None:
        self._counter, self._is_loop, self._first = counter, cell.iterations, len(preparing(trial))
        # The harness warms up for 1 + n/8 iterations, so n is a multiple of 8.
        short, step = round_up(iterations, multiple=8), trial.steps[-1]
        frozen = f"iterations={cell.iterations}"
        once = [word for word in step.argv if not word.startswith("cb-trials=")]
        self.trials = []
        for length in (short, 2 * short) if cell.iterations else (0,):
            argv = [f"iterations={length}" if word == frozen else word for word in once]
            steps = [*preparing(trial), *counter.counted(cell, replace(step, argv=argv))]
            self.trials.append(replace(trial, steps=steps))

    def read(self, results: Sequence[TrialResult]) -> Counts:
        results = [replace(result, steps=result.steps[self._first :]) for result in results]
        if not self._is_loop:
            return {f"{name} per run": n for name, n in self._counter.counts(results[0]).items()}
        short, long = map(self._counter.counts, results)
        lines = [line.split() for line in results[0].said("metric")]
        if not lines or not results[1].said("checksum"):
            raise ValueError("the program did not finish")
        operations = int(lines[0][2]) * 9 / 8
        return {f"{name} per operation": (long[name] - short[name]) / operations for name in short}


class ServerPasses(Passes):
    """A server gets a short load and a longer one. The difference leaves out its start."""

    def __init__(self, counter: Counter, cell: AnyCell, loads: Sequence[ShortLoad]) -> None:
        self._counter, self._loads = counter, loads
        self.trials = [replace(each.trial, steps=self._steps(cell, each)) for each in loads]

    def _steps(self, cell: AnyCell, short: ShortLoad) -> list[Step]:
        """Those that print the counts come last, when the server has ended."""
        steps = list(short.trial.steps)
        steps[short.server], *printing = self._counter.counted(cell, steps[short.server])
        return [*steps, *printing]

    def _served(self, short: ShortLoad, result: TrialResult) -> tuple[float, Counts]:
        own = [result.steps[short.server], *result.steps[len(short.trial.steps) :]]
        replies = sum(short.replies(result.steps[short.load]))
        return replies, self._counter.counts(replace(result, steps=own))

    def _too_alike(self, replies: float, counts: Counts) -> Counts:
        raise ValueError("a longer load brought hardly more replies; raise `duration`")

    def read(self, results: Sequence[TrialResult]) -> Counts:
        (few, before), (many, after) = map(self._served, self._loads, results)
        if many - few <= few / 4:
            each = self._too_alike(many, after)
        else:
            each = {name: (count - before[name]) / (many - few) for name, count in after.items()}
        return {f"{name} per request": count for name, count in each.items()}


class WindowPasses(ServerPasses):
    """A counter that can be read at any time is read as each measured load begins and ends."""

    def __init__(
        self,
        counter: Counter,
        cell: AnyCell,
        loads: Sequence[ShortLoad],
        script: str,
        between: Callable[[str, str], Counts],
    ) -> None:
        self._script, self._between = script, between
        super().__init__(counter, cell, loads)

    def _steps(self, cell: AnyCell, short: ShortLoad) -> list[Step]:
        steps = super()._steps(cell, short)[: len(short.trial.steps)]
        hooks = {
            f"COMPARTBENCH_AT_{moment.upper()}": f"echo; echo @cb count-{moment} $({self._script})"
            for moment in ("begin", "end")
        }
        load = steps[short.load]
        steps[short.load] = replace(load, environment={**load.environment, **hooks})
        return steps

    def _served(self, short: ShortLoad, result: TrialResult) -> tuple[float, Counts]:
        load = result.steps[short.load]
        timed, _ = short.replies(load)
        return timed, self._between(load.said("count-begin")[-1], load.said("count-end")[-1])

    def _too_alike(self, replies: float, counts: Counts) -> Counts:
        """One load alone holds no more than the opening of its connections besides."""
        if not replies:
            raise ValueError("no reply came")
        return {name: count / replies for name, count in counts.items()}
