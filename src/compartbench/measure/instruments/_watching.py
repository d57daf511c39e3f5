"""What the instruments that read sensors share."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from compartbench.measure.instruments import Instrument
from compartbench.measure.model import AnyCell
from compartbench.results.model import Record
from compartbench.targets.opened import OpenTarget
from compartbench.targets.trial import Trial, TrialResult, Watch


def mark(cell: AnyCell, result: TrialResult, record: Record) -> None:
    """Notes when the machine rested and when the measured work ran, on the target's clock."""
    last = result.steps[-1]
    start, stop = last.started, last.started + last.wall
    # A program's own span leaves out its start-up. Only ours, which have roles, have a say.
    said = "".join(result.said("span")[-1:]).split() if cell.experiment.roles else []
    if len(said) == 2 and all(map(str.isdigit, said)):
        inner = int(said[0]), int(said[1])
        if result.steps[0].started <= inner[0] <= inner[1] <= stop:
            start, stop = inner
    rest = result.readings[0][0] if result.readings else result.steps[0].started
    record.markers |= {
        "rest": rest,
        "launch": result.steps[0].started,
        "start": start,
        "stop": stop,
    }


class Watcher(Instrument):
    """Instruments share the one watch of a trial, each with columns of its own."""

    def __init__(self, target: OpenTarget, setting: str) -> None:
        super().__init__(target, setting)
        self._columns: dict[AnyCell, dict[str, int]] = {}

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
