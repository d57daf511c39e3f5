"""The trials that count one cell, and how their counts become a figure for one unit of work."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from compartbench.measure.kinds import ShortLoad
from compartbench.measure.model import AnyCell
from compartbench.targets.trial import Mode, Step, StepResult, Trial, TrialResult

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


@dataclass(frozen=True)
class _Served:
    replies: float
    counts: Counts


def _per_request(before: _Served, after: _Served) -> Counts:
    if (replies := after.replies - before.replies) <= before.replies / 4:
        raise ValueError("a longer load brought hardly more replies; raise `duration`")
    return {
        f"{name} per request": (n - before.counts[name]) / replies
        for name, n in after.counts.items()
    }


def _with_counter(counter: Counter, cell: AnyCell, short: ShortLoad) -> list[Step]:
    """The steps that print the counts come last, when the server has ended."""
    steps = list(short.trial.steps)
    steps[short.server], *printing = counter.counted(cell, steps[short.server])
    return [*steps, *printing]


class ServerPasses(Passes):
    """A server gets a short load and a longer one. The difference leaves out its start."""

    def __init__(self, counter: Counter, cell: AnyCell, loads: Sequence[ShortLoad]) -> None:
        self._counter, self._loads = counter, loads
        self.trials = [replace(x.trial, steps=_with_counter(counter, cell, x)) for x in loads]

    def _served(self, short: ShortLoad, result: TrialResult) -> _Served:
        own = [result.steps[short.server], *result.steps[len(short.trial.steps) :]]
        replies = sum(short.replies(result.steps[short.load]))
        return _Served(replies, self._counter.counts(replace(result, steps=own)))

    def read(self, results: Sequence[TrialResult]) -> Counts:
        return _per_request(*map(self._served, self._loads, results))


class WindowPass(Passes):
    """A counter that can be read at any time is read as the measured load begins and ends."""

    def __init__(
        self,
        counter: Counter,
        cell: AnyCell,
        short: ShortLoad,
        between: Callable[[str, str], Counts],
        script: str,
    ) -> None:
        self._short, self._between = short, between
        steps = _with_counter(counter, cell, short)[: len(short.trial.steps)]
        hooks = {
            f"COMPARTBENCH_AT_{moment.upper()}": f"echo; echo @cb count-{moment} $({script})"
            for moment in ("begin", "end")
        }
        load = steps[short.load]
        steps[short.load] = replace(load, environment={**load.environment, **hooks})
        self.trials = [replace(short.trial, steps=steps)]

    def read(self, results: Sequence[TrialResult]) -> Counts:
        load: StepResult = results[0].steps[self._short.load]
        timed, _ = self._short.replies(load)
        if not timed:
            raise ValueError("no reply came")
        counts = self._between(load.said("count-begin")[-1], load.said("count-end")[-1])
        return {f"{name} per request": count / timed for name, count in counts.items()}
