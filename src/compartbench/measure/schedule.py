"""What each round holds, and how its results become records."""

import random
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from compartbench.building.builder import Builder
from compartbench.confine.evidence import round_objection, round_trials
from compartbench.confine.wall import Wall
from compartbench.measure.allotting import Share
from compartbench.measure.instruments import Instrument
from compartbench.measure.kinds import Kind, failure, kind_of
from compartbench.measure.model import AnyCell, by_point
from compartbench.measure.steadying import steady_values
from compartbench.measure.turns import Slices, Turns, turns_of
from compartbench.results.model import CellKey, Record
from compartbench.study.model import Study
from compartbench.targets.trial import MemoryShift, Task, Together, Trial, TrialResult

MOST_FAILURES_IN_A_ROW = 3
# A page: the kernel already moves the stack and the heap by whole pages.
MOST_SHIFT = 4096
ALIGNMENT = 16


@dataclass(frozen=True)
class Order:
    """One round: the witnesses, the cells that run apart, then the groups that take turns."""

    number: int
    witnessed: list[Wall]
    cells: list[AnyCell]
    groups: list[list[AnyCell]]
    tasks: list[Task]


class Schedule:
    def __init__(
        self,
        builder: Builder,
        study: Study,
        cells: Sequence[AnyCell],
        instruments: Sequence[Instrument] = (),
    ) -> None:
        self._seed, self._instruments, self._points = study.seed, instruments, by_point(cells)
        self._kinds = {cell: kind_of(cell.experiment, study, builder) for cell in cells}
        slot = replace(builder.target.slot, shifted=True)
        self._trials: dict[AnyCell, Trial] = {}
        for cell in cells:
            self._trials[cell] = self._kinds[cell].trial(cell, slot)
            for instrument in self._watching(cell):
                self._trials[cell] = instrument.wrap(cell, self._trials[cell])

        self._turns: dict[AnyCell, Turns] = {}
        self._seated: dict[AnyCell, Trial] = {}
        for group in by_point(cell for cell in cells if cell.takes_turns):
            if turns := turns_of(self._kinds[group[0]], group):
                for seat, cell in enumerate(group, 1):
                    trial = turns.trial(cell, replace(slot, seat=seat))
                    self._seated[cell] = replace(trial, timeout=trial.timeout * len(group))
                    self._turns[cell] = turns

        vouched_for = dict.fromkeys(cell.wall for cell in cells if self._needs_witness(cell))
        self._witnesses = {wall: round_trials(wall, study.timeout) for wall in vouched_for}
        self._failures: Counter[AnyCell] = Counter()
        self.retired: set[AnyCell] = set()

    def _watching(self, cell: AnyCell) -> list[Instrument]:
        return [instrument for instrument in self._instruments if instrument.watches(cell)]

    def _needs_witness(self, cell: AnyCell) -> bool:
        return self._kinds[cell].is_foreign or bool(cell.wall.mechanism.proof.check)

    def open_cells(self, number: int) -> frozenset[CellKey]:
        """Those that may run in round `number`."""
        return frozenset(
            cell.key
            for cell in self._trials
            if cell not in self.retired and number <= (cell.most_rounds or number)
        )

    def rounds_left(self, done: int, total: int) -> dict[CellKey, int]:
        """For each cell that ran in the last round. Some have fewer rounds than the study."""
        return {
            cell.key: min(cell.most_rounds or total, total) - done
            for cell in self._trials
            if done <= (cell.most_rounds or total)
        }

    def order(self, number: int, share: Share) -> Order:
        """The mechanisms of one experiment run back to back, in an order that the seed fixes."""
        shuffler, open_cells = random.Random(f"{self._seed}/{number}"), self.open_cells(number)
        points = [
            [cell for cell in shuffler.sample(point, len(point)) if cell.key in open_cells]
            for point in shuffler.sample(self._points, len(self._points))
        ]
        cells = [cell for point in points for cell in point if cell.key in share.apart]
        seated = [[c for c in p if c.key in share.in_turns and c in self._seated] for p in points]
        groups = [group for group in seated if len(group) > 1]
        present = [*cells, *(cell for group in groups for cell in group)]
        witnessed = list(dict.fromkeys(c.wall for c in present if self._needs_witness(c)))

        shift = shuffler.randrange(ALIGNMENT, MOST_SHIFT + 1, ALIGNMENT)
        tasks: list[Task] = [MemoryShift(shuffler.randrange(MOST_SHIFT), shift)]
        tasks += [trial for wall in witnessed for trial in self._witnesses[wall]]
        tasks += [self._trials[cell] for cell in cells]
        for group in groups:
            trials = [self._seated[cell] for cell in group]
            tasks.append(Together(trials, shuffler.getrandbits(32), self._turns[group[0]].cores))
        return Order(number, witnessed, cells, groups, tasks)

    def _objection(
        self, cell: AnyCell, result: TrialResult, doubt: str | None, judge: Kind[Any] | Turns
    ) -> Record | None:
        if result.failed_step:
            return failure(cell, result, judge.explain(cell, result))
        if doubt and self._needs_witness(cell):
            return failure(cell, result, f"the mechanism is not in force: {doubt}", "unproven")
        return None

    def _judge(self, cell: AnyCell, whole: TrialResult, doubt: str | None) -> Record:
        layers, outermost_first = [whole], self._watching(cell)[::-1]
        for instrument in outermost_first:
            layers.append(instrument.unwrap(cell, layers[-1]))
        result = layers[-1]
        if whole.failed_step and not result.failed_step:
            return failure(cell, whole)
        kind = self._kinds[cell]
        record = self._objection(cell, result, doubt, kind) or kind.judge(cell, result)
        if record.status == "ok":
            record.wall = record.wall or max(step.wall for step in result.steps)
            record.queued = result.queued if cell.takes_turns else None
            for instrument, layer in zip(outermost_first, layers, strict=False):
                instrument.read(cell, layer, record)
        return _vouched_for(cell, record)

    def _judge_group(
        self,
        group: Sequence[AnyCell],
        results: Iterator[TrialResult],
        doubts: Mapping[Wall, str | None],
    ) -> list[Record]:
        judged: dict[AnyCell, tuple[Record, Slices]] = {}
        for cell, result in zip(group, results, strict=False):
            turns = self._turns[cell]
            objection = self._objection(cell, result, doubts.get(cell.wall), turns)
            judged[cell] = (objection, {}) if objection else turns.judge(cell, result)
        if baseline := judged.get(self._turns[group[0]].baseline):
            for record, slices in judged.values():
                record.steady = steady_values(slices, *baseline) if record.status == "ok" else {}
        return [_vouched_for(cell, record) for cell, (record, _) in judged.items()]

    def records(
        self, order: Order, results: Sequence[TrialResult]
    ) -> tuple[list[Record], list[Record]]:
        """Those run apart, and those from turns. Cells that keep failing are retired."""
        remaining = iter(results)
        doubts = {
            wall: round_objection(wall, [next(remaining) for _ in self._witnesses[wall]])
            for wall in order.witnessed
        }
        apart = []
        for cell, result in zip(order.cells, remaining, strict=False):
            apart.append(self._judge(cell, result, doubts.get(cell.wall)))
            self._failures[cell] = 0 if apart[-1].status == "ok" else self._failures[cell] + 1
            if self._failures[cell] >= MOST_FAILURES_IN_A_ROW:
                self.retired.add(cell)
        in_turns = [
            r for group in order.groups for r in self._judge_group(group, remaining, doubts)
        ]
        return apart, in_turns


def _vouched_for(cell: AnyCell, record: Record) -> Record:
    if record.status == "ok" and cell.verified and record.proof == "none":
        record.proof = "witness"
    return record
