"""Keeps count of a run's rounds: which are stored, which comes next, and when to stop."""

import itertools

from compartbench.measure.progress import Progress
from compartbench.measure.schedule import Order, Schedule, ratios
from compartbench.measure.stopping import StoppingRule
from compartbench.results.folder import SAMPLES, RunWriter, read_rounds
from compartbench.results.model import Manifest, Round
from compartbench.study.model import FEWEST_ROUNDS, MOST_ROUNDS, Study
from compartbench.targets.trial import RoundResult


class Ledger:
    def __init__(
        self,
        study: Study,
        schedule: Schedule,
        manifest: Manifest,
        writer: RunWriter,
        progress: Progress,
    ) -> None:
        self.study, self.writer = study, writer
        self._schedule, self._manifest, self._progress = schedule, manifest, progress
        self._rule, self._baseline = StoppingRule(study), manifest.mechanisms[0].name
        self.stopped = "rounds"
        stored = set()
        manifest.measuring_seconds = 0
        for each in read_rounds(writer.folder):
            stored.add(each.round)
            manifest.measuring_seconds += each.seconds
            self._rule.add(dict(ratios(each.records, self._baseline)))
        self.done = len(stored)
        self._numbers = (number for number in itertools.count(1) if number not in stored)

    @property
    def round_seconds(self) -> float:
        return self._manifest.measuring_seconds / max(self.done, 1)

    @property
    def _spent(self) -> float:
        return self._manifest.setup_seconds + self._manifest.measuring_seconds

    def next_order(self, ahead: int) -> Order | None:
        """The round to send when `ahead` others are on their way, unless it is time to stop."""
        stop = self._rule.reason(self.done + ahead, self._spent + (ahead + 1) * self.round_seconds)
        if not stop and (order := self._schedule.order(next(self._numbers))).cells:
            return order
        self.stopped = stop or ("failures" if self._schedule.retired else "rounds")
        return None

    def store(self, order: Order, result: RoundResult, node: str, charged: float) -> None:
        """`charged` is what the round takes from the budget, in seconds."""
        finished = Round(
            round=order.number,
            attempt=self._manifest.attempts,
            node=node,
            seconds=result.seconds,
            runnable=result.runnable,
            swapped=result.swapped,
            stolen=result.stolen,
            records=self._schedule.records(order, result.trials),
        )
        self.writer.append(SAMPLES, finished)
        self._rule.add(dict(ratios(finished.records, self._baseline)))
        self.done += 1
        self._manifest.measuring_seconds += charged
        budget, affordable = self.study.budget, MOST_ROUNDS
        if budget:
            affordable = self.done + int((budget - self._spent) / self.round_seconds)
        expected = min(self.study.rounds or MOST_ROUNDS, max(affordable, FEWEST_ROUNDS))
        left = max(expected - self.done, 0)
        self._progress.rounds(self.done, self.done + left, left * self.round_seconds)
