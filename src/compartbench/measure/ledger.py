"""Keeps count of a run's rounds: which are stored, which comes next, and when to stop."""

import itertools

from compartbench.measure.allotting import Allotment
from compartbench.measure.progress import Progress
from compartbench.measure.schedule import Order, Schedule
from compartbench.measure.stopping import limit_reached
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
        self._allotment = Allotment(study, manifest)
        self.stopped = "rounds"
        self._taken: set[int] = set()
        manifest.measuring_seconds = 0
        for each in read_rounds(writer.folder):
            self._taken.add(each.round)
            manifest.measuring_seconds += each.seconds
            self._allotment.add(each)
        self.done = len(self._taken)
        self._next = 1
        # The length of the last few rounds. The first ones hold every cell, and later ones few.
        self._lately = self.round_seconds

    @property
    def round_seconds(self) -> float:
        return self._manifest.measuring_seconds / max(self.done, 1)

    @property
    def _spent(self) -> float:
        return self._manifest.setup_seconds + self._manifest.measuring_seconds

    def next_order(self, ahead: int) -> Order | None:
        """The round to send when `ahead` others are on their way, unless it is time to stop."""
        number = next(n for n in itertools.count(self._next) if n not in self._taken)
        open_cells = self._schedule.open_cells(number)
        share = self._allotment.share(number, open_cells)
        coming = (ahead + 1) * self._lately
        coming += max(share.seconds - self._lately, 0) if share else 0
        if stop := limit_reached(self.study, self.done + ahead, self._spent + coming):
            self.stopped = stop
        elif not open_cells:
            self.stopped = "failures" if self._schedule.retired else "rounds"
        elif not share:
            self.stopped = "precision"
        else:
            self._next = number + 1
            return self._schedule.order(number, share)
        return None

    def store(self, order: Order, result: RoundResult, node: str, charged: float) -> None:
        """`charged` is what the round takes from the budget, in seconds."""
        apart, in_turns = self._schedule.records(order, result.trials)
        finished = Round(
            round=order.number,
            attempt=self._manifest.attempts,
            node=node,
            seconds=result.seconds,
            runnable=result.runnable,
            swapped=result.swapped,
            stolen=result.stolen,
            records=apart,
            turns=in_turns,
        )
        self.writer.append(SAMPLES, finished)
        self._allotment.add(finished)
        self._lately = (self._lately + charged) / 2 if self.done else charged
        self.done += 1
        self._manifest.measuring_seconds += charged
        rounds_left = self._schedule.rounds_left(self.done, self.study.rounds or MOST_ROUNDS)
        seconds_left = max(self._allotment.mean_by_time(rounds_left), 0) * self._lately
        if budget := self.study.budget:
            needed = (FEWEST_ROUNDS - self.done) * self.round_seconds
            seconds_left = min(seconds_left, max(budget - self._spent, needed, 0))
        measured = self._manifest.measuring_seconds
        self._progress.rounds(self.done, measured / (measured + seconds_left), seconds_left)
