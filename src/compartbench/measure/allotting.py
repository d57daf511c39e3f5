"""Spends the budget where it decides: which cells a round holds, and under which schedule."""

import math
import statistics
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from compartbench.measure.precision import Goal, Precision
from compartbench.results.model import CellKey, Manifest, Round
from compartbench.study.model import FEWEST_ROUNDS, Study

# Where turns give every headline figure, these first rounds also run apart, for absolute times.
EARLY_ROUNDS_APART = (1, 2, 3, 6, 9)
# How much less often a cell runs apart than in turns, and how much less often it runs at all once
# its interval fits well into the margin.
CHECK_EVERY, LESS_URGENT = 4, 16
# In seconds. Below this, a launch costs less than the round that holds it.
CHEAPEST = 0.002

Need = tuple[CellKey, Literal["turns", "apart"]]


@dataclass(frozen=True)
class Share:
    """The cells of one round."""

    apart: frozenset[CellKey]
    in_turns: frozenset[CellKey]
    # What they are likely to take, if we know.
    seconds: float = 0


class Allotment:
    def __init__(self, study: Study, manifest: Manifest) -> None:
        self._study, self._baseline = study, manifest.mechanisms[0].name
        self._parents = {each.name: each.parent for each in manifest.mechanisms}
        self._tested = {name: info.tested for name, info in manifest.experiments.items()}
        self._precision = {
            cell.key: Precision(manifest.experiments[cell.experiment], study.margin)
            for cell in manifest.cells
        }
        self._in_turns = {cell.key for cell in manifest.cells if cell.schedule == "turns"}
        self._given_by_turns: dict[CellKey, set[str]] = {}
        self._seconds: dict[CellKey, float] = {}
        self._fine = Goal(study.precision, of_effect=0.05)
        self._coarse = Goal(max(study.precision, 0.75 * study.margin), of_effect=0.2)

    def _leave_turns(self, key: CellKey) -> None:
        """What fails beside the others still gets its answer apart."""
        is_baseline = key.mechanism == self._baseline
        for each in [
            k for k in self._in_turns if k == key or (is_baseline and k.point == key.point)
        ]:
            self._in_turns.remove(each)
            self._precision[each].forget_turns()

    def add(self, finished: Round) -> None:
        for records, in_turns in ((finished.records, False), (finished.turns, True)):
            samples = {r.key: r for r in records if r.status == "ok" and r.key in self._precision}
            for key, record in samples.items():
                base = samples.get(key._replace(mechanism=self._baseline))
                if in_turns:
                    self._given_by_turns[key] = set(record.values)
                else:
                    seconds = (record.wall or 0) / 1e9
                    self._seconds[key] = (3 * self._seconds.get(key, seconds) + seconds) / 4
                if base and base is not record and not in_turns:
                    self._precision[key].add_apart(record, base)
                elif base and base is not record and key in self._in_turns:
                    self._precision[key].add_turns(record, base)
        for record in finished.turns:
            if record.status != "ok":
                self._leave_turns(record.key)

    def _early_share(self, number: int) -> Share:
        """Every cell gets the rounds that a verdict takes."""
        apart = {
            key
            for key in self._precision
            if number in EARLY_ROUNDS_APART
            or key not in self._in_turns
            or not self._tested[key.experiment] <= self._given_by_turns.get(key, set())
        }
        return self._share(apart, self._in_turns)

    def _needs(self, open_cells: frozenset[CellKey]) -> Iterator[tuple[Need, float]]:
        """Each with a weight: the larger it is, the less often the need is served."""
        for key in open_cells:
            precision, cost = self._precision[key], max(self._seconds.get(key, 0), CHEAPEST)
            if precision.needs_turns(self._fine):
                weight = cost if precision.needs_turns(self._coarse) else cost * LESS_URGENT
                yield (key, "turns"), weight
                # For absolute times, and as a check on the turns.
                yield (key, "apart"), weight * CHECK_EVERY
            elif precision.needs_apart(self._fine):
                is_urgent = precision.needs_apart(self._coarse)
                yield (key, "apart"), cost if is_urgent else cost * LESS_URGENT

    def _with_partners(self, keys: set[CellKey]) -> frozenset[CellKey]:
        """A ratio is taken within a round, so the baseline and the parent come along."""
        partners = {
            key._replace(mechanism=name)
            for key in keys
            for name in (self._baseline, self._parents[key.mechanism] or self._baseline)
        }
        return frozenset(keys | (partners & self._precision.keys()))

    def _share(self, apart: set[CellKey], in_turns: set[CellKey]) -> Share:
        both = self._with_partners(apart), self._with_partners(in_turns) & self._in_turns
        return Share(*both, sum(self._seconds.get(key, 0) for keys in both for key in keys))

    def mean_by_time(self, amounts: Mapping[CellKey, int]) -> float:
        """Each cell counts by the time that it takes."""
        weights = [max(self._seconds.get(key, 0), CHEAPEST) for key in amounts]
        return statistics.fmean(amounts.values(), weights) if amounts else 0

    def share(self, number: int, open_cells: frozenset[CellKey]) -> Share | None:
        """Round `number`'s part of the cells that may still run. None if all are precise."""
        if self._study.rounds:
            return self._share(set(self._precision), self._in_turns)
        if number <= FEWEST_ROUNDS:
            return self._early_share(number)
        if not (weights := dict(self._needs(open_cells))):
            return None
        # Equal time for each. Strides are powers of two, so that cells meet and share a baseline.
        least = min(weights.values())
        due = [n for n, w in weights.items() if number % 2 ** int(math.log2(w / least)) == 0]
        return self._share(
            {key for key, schedule in due if schedule == "apart"},
            {key for key, schedule in due if schedule == "turns"},
        )
