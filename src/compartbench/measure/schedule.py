"""What each round holds, and how its results become records."""

import random
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

from compartbench.building.builder import Builder
from compartbench.confine.evidence import round_objection, round_trials
from compartbench.confine.wall import Wall
from compartbench.measure.instruments import Instrument
from compartbench.measure.kinds import failure, kind_of
from compartbench.measure.model import AnyCell, by_point
from compartbench.results.model import Record
from compartbench.study.model import Study
from compartbench.targets.trial import Trial, TrialResult

MOST_FAILURES_IN_A_ROW = 3


@dataclass(frozen=True)
class Order:
    """One round: the witnesses, then the cells."""

    number: int
    witnessed: list[Wall]
    cells: list[AnyCell]
    trials: list[Trial]


class Schedule:
    def __init__(
        self,
        builder: Builder,
        study: Study,
        cells: Sequence[AnyCell],
        instruments: Sequence[Instrument] = (),
    ) -> None:
        self._seed, self._instruments, self._groups = study.seed, instruments, by_point(cells)
        self._kinds = {cell: kind_of(cell.experiment, study, builder) for cell in cells}
        self._trials: dict[AnyCell, Trial] = {}
        for cell in cells:
            self._trials[cell] = self._kinds[cell].trial(cell, builder.target.slot)
            for instrument in instruments:
                self._trials[cell] = instrument.wrap(cell, self._trials[cell])
        vouched_for = dict.fromkeys(cell.wall for cell in cells if self._needs_witness(cell))
        self._witnesses = {wall: round_trials(wall, study.timeout) for wall in vouched_for}
        self._failures: Counter[AnyCell] = Counter()
        self.retired: set[AnyCell] = set()

    def _needs_witness(self, cell: AnyCell) -> bool:
        return self._kinds[cell].is_foreign or bool(cell.wall.mechanism.proof.check)

    def order(self, number: int) -> Order:
        """The mechanisms of one experiment run back to back, in an order that the seed fixes."""
        shuffler = random.Random(f"{self._seed}/{number}")
        cells = [
            cell
            for group in shuffler.sample(self._groups, len(self._groups))
            for cell in shuffler.sample(group, len(group))
            if cell not in self.retired and number <= (cell.most_rounds or number)
        ]
        witnessed = list(dict.fromkeys(cell.wall for cell in cells if self._needs_witness(cell)))
        trials = [trial for wall in witnessed for trial in self._witnesses[wall]]
        return Order(number, witnessed, cells, trials + [self._trials[cell] for cell in cells])

    def _judge(self, cell: AnyCell, whole: TrialResult, doubt: str | None) -> Record:
        layers = [whole]
        for instrument in reversed(self._instruments):
            layers.append(instrument.unwrap(cell, layers[-1]))
        result = layers[-1]
        if result.failed_step:
            return failure(cell, result, self._kinds[cell].explain(cell, result))
        if whole.failed_step:
            return failure(cell, whole)
        if doubt and self._needs_witness(cell):
            return failure(cell, result, f"the mechanism is not in force: {doubt}", "unproven")
        record = self._kinds[cell].judge(cell, result)
        if record.status == "ok":
            record.wall = record.wall or max(step.wall for step in result.steps)
            if cell.verified and record.proof == "none":
                record.proof = "witness"
            for instrument, layer in zip(reversed(self._instruments), layers, strict=False):
                instrument.read(cell, layer, record)
        return record

    def records(self, order: Order, results: Sequence[TrialResult]) -> list[Record]:
        """Also retires the cells that keep failing, so that they do not eat the budget."""
        remaining = iter(results)
        doubts = {
            wall: round_objection(wall, [next(remaining) for _ in self._witnesses[wall]])
            for wall in order.witnessed
        }
        records = []
        for cell, result in zip(order.cells, remaining, strict=True):
            records.append(self._judge(cell, result, doubts.get(cell.wall)))
            self._failures[cell] = 0 if records[-1].status == "ok" else self._failures[cell] + 1
            if self._failures[cell] >= MOST_FAILURES_IN_A_ROW:
                self.retired.add(cell)
        return records


def ratios(records: Sequence[Record], baseline: str) -> Iterator[tuple[Hashable, float]]:
    """Each value of one round over the baseline's."""
    samples = [record for record in records if record.status == "ok"]
    bases = {each.key.point: each.values for each in samples if each.mechanism == baseline}
    for record in samples:
        for metric, value in record.values.items():
            base = bases.get(record.key.point, {}).get(metric, 0)
            if record.mechanism != baseline and value > 0 and base > 0:
                yield (record.key, metric), value / base
