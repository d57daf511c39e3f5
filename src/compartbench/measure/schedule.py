"""What each round holds, and how its results become records."""

import random
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

from compartbench.confine.proving import round_objection, round_trials
from compartbench.measure.instruments import Instrument
from compartbench.measure.kinds import failure, kind_named
from compartbench.results.model import Record, params_key
from compartbench.study.site import Cell, Setup, Site
from compartbench.targets.trial import Trial, TrialResult

MOST_FAILURES_IN_A_ROW = 3


@dataclass(frozen=True)
class Order:
    """One round: the witnesses, then the cells."""

    number: int
    witnessed: list[Setup]
    cells: list[Cell]
    trials: list[Trial]


class Schedule:
    def __init__(
        self, site: Site, cells: Sequence[Cell], seed: int, instruments: Sequence[Instrument] = ()
    ) -> None:
        self._site, self._seed, self._instruments = site, seed, instruments
        self._kinds = {cell: kind_named(cell.experiment.kind) for cell in cells}
        self._trials: dict[Cell, Trial] = {}
        self._groups: dict[tuple[str, str], list[Cell]] = {}
        for cell in cells:
            self._trials[cell] = self._kinds[cell].trial(site, cell)
            for instrument in instruments:
                self._trials[cell] = instrument.wrap(cell, self._trials[cell])
            self._groups.setdefault((cell.experiment.name, params_key(cell.params)), []).append(
                cell
            )
        vouched_for = (cell.setup for cell in cells if self._needs_witness(cell))
        self._witnesses = {setup: round_trials(site, setup) for setup in dict.fromkeys(vouched_for)}
        self._failures: Counter[Cell] = Counter()
        self.retired: set[Cell] = set()

    def _needs_witness(self, cell: Cell) -> bool:
        return self._kinds[cell].is_foreign or bool(cell.setup.mechanism.proof.check)

    def order(self, number: int) -> Order:
        """The mechanisms of one experiment run back to back, in an order that the seed fixes."""
        shuffler = random.Random(f"{self._seed}/{number}")
        groups = shuffler.sample(list(self._groups.values()), len(self._groups))
        cells = [
            cell
            for group in groups
            for cell in shuffler.sample(group, len(group))
            if cell not in self.retired and number <= (cell.most_rounds or number)
        ]
        witnessed = list(dict.fromkeys(cell.setup for cell in cells if self._needs_witness(cell)))
        trials = [trial for setup in witnessed for trial in self._witnesses[setup]]
        return Order(number, witnessed, cells, trials + [self._trials[cell] for cell in cells])

    def _judge(self, cell: Cell, whole: TrialResult, doubt: str | None) -> Record:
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
        record = self._kinds[cell].judge(self._site, cell, result)
        if record.status == "ok":
            record.wall = record.wall or max(step.wall for step in result.steps)
            seen_inside = cell.setup.mechanism.proof.see and not self._kinds[cell].is_foreign
            if cell.setup.info.verified and not seen_inside and not cell.kept.get("proven_inside"):
                record.proof = "witness"
            for instrument, layer in zip(reversed(self._instruments), layers, strict=False):
                instrument.read(cell, layer, record)
        return record

    def records(self, order: Order, results: Sequence[TrialResult]) -> list[Record]:
        """Also retires the cells that keep failing, so that they do not eat the budget."""
        remaining = iter(results)
        doubts = {
            setup: round_objection(setup, [next(remaining) for _ in self._witnesses[setup]])
            for setup in order.witnessed
        }
        records = []
        for cell, result in zip(order.cells, remaining, strict=True):
            records.append(self._judge(cell, result, doubts.get(cell.setup)))
            self._failures[cell] = 0 if records[-1].status == "ok" else self._failures[cell] + 1
            if self._failures[cell] >= MOST_FAILURES_IN_A_ROW:
                self.retired.add(cell)
        return records


def ratios(records: Sequence[Record], baseline: str) -> Iterator[tuple[Hashable, float]]:
    """Each value of one round over the baseline's."""
    keyed = [((r.experiment, params_key(r.params)), r) for r in records if r.status == "ok"]
    bases = {key: record.values for key, record in keyed if record.mechanism == baseline}
    for key, record in keyed:
        for metric, value in record.values.items():
            base = bases.get(key, {}).get(metric, 0)
            if record.mechanism != baseline and value > 0 and base > 0:
                yield (key, metric, record.mechanism), value / base
