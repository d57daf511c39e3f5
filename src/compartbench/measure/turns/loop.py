"""A loop is cut into slices, and the harness hands the turn on after each."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import median
from typing import NamedTuple

from compartbench.measure.model import AnyCell
from compartbench.measure.turns import Slices, Turns
from compartbench.results.model import Record
from compartbench.targets.opened import Slot
from compartbench.targets.trial import Mode, Trial, TrialResult

MOST_SLICES = 40
LONG_SLICES = 5
FEWEST_SLICES = 4
# As a multiple of the baseline's time, in the calibration.
PLAINLY_SLOWER = 5


class Part(NamedTuple):
    amount: float
    operations: int


def _parts(result: TrialResult, key: str, clock_cost: float) -> dict[str, list[Part]]:
    """Of the metrics that every turn adds to."""
    found = {}
    for line in result.said(key):
        name, *words = line.split()
        parts = [[int(number) for number in word.split(",")] for word in words]
        if all(operations for _, operations, _ in parts):
            found[name] = [Part(total - spans * clock_cost, n) for total, n, spans in parts]
    return found


def overall(slices: Sequence[Part], warm_ups: Sequence[Part]) -> float:
    """For each operation. A rare cost counts wherever it falls, and a cold start does not."""
    usual = median(part.amount / part.operations for part in slices)
    cold_starts = [part.amount - usual * part.operations for part in warm_ups] or [0]
    parts = [*slices, *warm_ups]
    amount = sum(part.amount for part in parts) - len(warm_ups) * median(cold_starts)
    return max(amount, 0) / sum(part.operations for part in parts)


class LoopTurns(Turns):
    @property
    def _count(self) -> int:
        return min(
            LONG_SLICES if self.baseline.long_turns else MOST_SLICES, self.baseline.iterations or 1
        )

    def _in_whole_slices(self, cell: AnyCell) -> AnyCell:
        each = max(1, round((cell.iterations or 1) / self._count))
        return replace(cell, iterations=each * self._count)

    def obstacle(self, cell: AnyCell) -> str | None:
        experiment = cell.experiment
        if experiment.placement_for(cell.params) != "one-core":
            return "it uses several cores"
        if len(experiment.roles_for(cell.params)) > 1:
            return "it is made of several programs"
        if experiment.trials_for(cell.params):
            return "its trials are timed one by one"
        if self._count < FEWEST_SLICES or (cell.iterations or 1) * FEWEST_SLICES < self._count:
            return "it has too few iterations to cut into slices"
        return None

    def is_plain(self, cell: AnyCell) -> bool:
        return (cell.iterations or 1) * PLAINLY_SLOWER < (self.baseline.iterations or 1)

    def trial(self, cell: AnyCell, slot: Slot) -> Trial:
        sliced = self._in_whole_slices(cell)
        with_slices = replace(sliced, params=sliced.params | {"cb-slices": self._count})
        trial = self.kind.trial(with_slices, slot)
        steps = [replace(s, mode=Mode.SLICED) if s.mode == Mode.RUN else s for s in trial.steps]
        return replace(trial, steps=steps, name=cell.label, track_memory=False)

    def judge(self, cell: AnyCell, result: TrialResult) -> tuple[Record, Slices]:
        record = self.kind.judge(self._in_whole_slices(cell), result)
        clock_cost = record.clock_cost or 0
        parts, warm_ups = (_parts(result, key, clock_cost) for key in ("slices", "warm-ups"))
        names = [name for name in record.values if name in parts]
        record.values = {name: overall(parts[name], warm_ups.get(name, [])) for name in names}
        return record, {name: [p.amount / p.operations for p in parts[name]] for name in names}


TURNS = LoopTurns
