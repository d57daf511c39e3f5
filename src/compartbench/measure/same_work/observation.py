"""One untimed run of the user's command: what it used, printed and wrote."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Protocol

from compartbench.measure.model import ReadyCell
from compartbench.measure.same_work import files
from compartbench.measure.same_work.outputs import Output
from compartbench.observing.model import Usage
from compartbench.observing.strace import observing
from compartbench.study.model import Study
from compartbench.targets.trial import Step, Trial, TrialResult

# Of each stream, for comparing lines. A checksum covers the rest.
KEEP_OUTPUT = 2 << 20

Watch = Callable[[Step], Step]


class Observable(Protocol):
    """A kind that runs the user's command. A cell's state is the path of its program."""

    study: Study

    def untimed(self, cell: ReadyCell[str], watch: Watch) -> Trial:
        """The trial in short, with `watch` applied to the command's confined step."""

    def outputs(self, result: TrialResult) -> Mapping[str, Output]: ...

    def explain(self, cell: ReadyCell[str], result: TrialResult) -> str: ...

    def check_baseline(self, seen: "Observation") -> None:
        """Raises if its first run shows that more would only waste time."""


@dataclass(frozen=True)
class Observation:
    result: TrialResult
    # Why the run failed, if it did.
    failure: str
    # With nothing in it, and `began` false, for a run that was not traced.
    usage: Usage = field(default_factory=Usage)
    outputs: Mapping[str, Output] = field(default_factory=dict)
    # A checksum of each file that the run changed and left behind.
    files: Mapping[str, str] = field(default_factory=dict)
    # The files that it opened for writing, and left as they were.
    unchanged: frozenset[str] = frozenset()
    # In nanoseconds since the epoch.
    started: int = 0

    @property
    def timed_out(self) -> bool:
        return any(step.end == "timeout" for step in self.result.steps)

    @property
    def seconds(self) -> float:
        return self.result.steps[-1].wall / 1e9


def _whole_output(step: Step) -> Step:
    return replace(step, keep=KEEP_OUTPUT, digest=True)


def observe(
    kind: Observable,
    cell: ReadyCell[str],
    *,
    traced: bool = True,
    expected: Collection[str] = (),
    most_calls: int | None = None,
) -> Observation:
    """`expected` are files that it may write, which are looked at even if no trace names them."""
    target = cell.wall.installed.target
    before, usage, started = files.stamps(expected), Usage(), files.moment_after_past_changes()
    if traced:
        directory = target.working_directory(kind.study.directory)
        with observing(directory, cell.state, most_calls) as observer:
            trial = kind.untimed(cell, lambda step: observer.around(_whole_output(step)))
            (result,) = target.workspace.run([trial])
        usage = observer.usage
    else:
        (result,) = target.workspace.run([kind.untimed(cell, _whole_output)])
    if step := result.failed_step:
        return Observation(result, kind.explain(cell, result) or step.complaint, usage)
    opened = files.written(usage)
    before = files.stamps_from_before(opened, started) | before
    changed = files.checksums([*expected, *opened], before)
    unchanged = frozenset(
        p for p, now in files.stamps(opened).items() if now and now == before.get(p)
    )
    return Observation(result, "", usage, kind.outputs(result), changed, unchanged, started)
