"""What the instruments that read sensors share."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace

from compartbench.measure.instruments import Instrument
from compartbench.measure.model import AnyCell
from compartbench.results.model import Record
from compartbench.targets.opened import OpenTarget
from compartbench.targets.trial import Trial, TrialResult, Watch


def _moments(cell: AnyCell, result: TrialResult, key: str) -> list[int]:
    """Two times that the program names. Only our programs, which have roles, have a say."""
    said = "".join(result.said(key)[-1:]).split() if cell.experiment.roles else []
    return list(map(int, said)) if len(said) == 2 and all(map(str.isdigit, said)) else []


def mark(cell: AnyCell, result: TrialResult, record: Record) -> None:
    """Notes when the machine rested and when the measured work ran, on the target's clock."""
    last = result.steps[-1]
    launch, start, stop = result.steps[0].started, last.started, last.started + last.wall
    # A program's own span leaves out its start-up.
    if (span := _moments(cell, result, "span")) and launch <= span[0] <= span[1] <= stop:
        start, stop = span
    rest = result.readings[0][0] if result.readings else launch
    record.markers |= {"rest": rest, "launch": launch, "start": start, "stop": stop}
    # A program may rest by itself before its span, and warm up at the start of it.
    if (own := _moments(cell, result, "phases")) and launch <= own[0] <= start <= own[1] <= stop:
        record.markers |= {"idle": own[0], "warm": own[1]}


class Watcher(Instrument):
    """Instruments share the one watch of a trial, each with columns of its own."""

    def __init__(self, target: OpenTarget, setting: str) -> None:
        super().__init__(target, setting)
        self._columns: dict[AnyCell, dict[str, int]] = {}

    def clock_ahead(self) -> int:
        """How far the target's clock is ahead of ours, from the quickest of a few trips."""
        trips = []
        for _ in range(5):
            sent = time.time_ns()
            (step,) = self.target.workspace.run_scripts([":"])[0].steps
            trip = time.time_ns() - sent
            trips.append((trip, step.started + step.wall // 2 - (sent + trip // 2)))
        return min(trips)[1]

    def watching(self, cell: AnyCell, trial: Trial, wanted: Watch) -> Trial:
        other = trial.watch or replace(wanted, files=())
        files: Sequence[str] = [*other.files, *wanted.files]
        self._columns[cell] = {file: 1 + files.index(file) for file in wanted.files}
        shared = Watch(files, min(other.interval, wanted.interval), max(other.rest, wanted.rest))
        return replace(trial, watch=shared)

    def rows(self, cell: AnyCell, result: TrialResult) -> Iterator[tuple[int, dict[str, int]]]:
        """Each time of reading, with the files that could be read then."""
        columns = self._columns[cell].items()
        for row in result.readings:
            yield row[0], {file: row[column] for file, column in columns if row[column] is not None}
