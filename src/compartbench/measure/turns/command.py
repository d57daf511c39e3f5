"""Unmodified commands start together on one core, where the kernel hands the turn on."""

from dataclasses import replace

from compartbench.measure.model import AnyCell
from compartbench.measure.turns import Slices, Turns
from compartbench.results.model import Record
from compartbench.targets.opened import Slot
from compartbench.targets.trial import Trial, TrialResult

# In nanoseconds. The kernel lets a process run for a few milliseconds at a time.
SHORTEST = 10_000_000
# Of the supervisor's looks, the share in which some thread must have had work.
LEAST_BUSY = 0.8
MOST_THREADS = 1.2


class CommandTurns(Turns):
    def drawback(self, pilot: TrialResult) -> str | None:
        seen = pilot.activity
        if pilot.cpu < SHORTEST and max(step.wall for step in pilot.steps) < 2 * SHORTEST:
            return "it ends before the kernel would hand the turn on"
        if not seen or seen.looks_with_work < LEAST_BUSY * seen.looks:
            return "it waits, which CPU time leaves out"
        if seen.runnable_threads > MOST_THREADS * seen.looks_with_work:
            return "it uses several cores"
        return None

    def obstacle(self, cell: AnyCell) -> str | None:
        return "its CPU time cannot be measured" if "cpu" in cell.wall.unavailable else None

    def trial(self, cell: AnyCell, slot: Slot) -> Trial:
        trial = self.kind.trial(cell, slot)
        steps = [replace(step, cores=self.cores) for step in trial.steps]
        # Copies share their pages, so memory is measured apart.
        return replace(trial, steps=steps, track_memory=False)

    def judge(self, cell: AnyCell, result: TrialResult) -> tuple[Record, Slices]:
        record, metrics = self.kind.judge(cell, result), cell.experiment.metrics
        record.values = {
            n: value for n, value in record.values.items() if metrics[n].source == "cpu"
        }
        return record, {}


TURNS = CommandTurns
