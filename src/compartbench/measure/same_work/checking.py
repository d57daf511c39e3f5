"""Runs the baseline before and after the mechanisms, and gives each cell its verdict."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from compartbench.batch import Batch
from compartbench.building.builder import Builder
from compartbench.measure.kinds import failure
from compartbench.measure.model import ReadyCell, by_point
from compartbench.measure.same_work import habits
from compartbench.measure.same_work.comparing import Baseline, WorkComparison
from compartbench.measure.same_work.observation import Observable, Observation, observe
from compartbench.measure.same_work.remedies import listed
from compartbench.measure.same_work.surroundings import Surroundings, look_around, other_facts
from compartbench.observing.strace import cannot_observe
from compartbench.results.model import Caution, CellKey, Difference, in_words
from compartbench.study.model import FEWEST_ROUNDS

# After this many the tracer lets go, since each costs tens of microseconds.
MOST_CALLS = 300_000
Cell = ReadyCell[str]


def _may_be_the_tracer(seen: Observation) -> bool:
    """A program may itself need ptrace, or be slowed past its time-out."""
    is_busy = sum(seen.usage.worked.values()) > MOST_CALLS // 100
    return not seen.usage.began or (bool(seen.failure) and (is_busy or not seen.timed_out))


class _Pass:
    """The runs of one group of cells, of which the first is the baseline's."""

    def __init__(self, kind: Observable, cells: Sequence[Cell]) -> None:
        self._kind, self.base = kind, cells[0]
        self._target = self.base.wall.installed.target
        # Why a cell is run without the tracer.
        self.untraced: dict[Cell, str] = {}
        if reason := cannot_observe(self._target):
            self.untraced = dict.fromkeys(cells, reason)
        self.runs: dict[Cell, list[Observation]] = {cell: [] for cell in cells}

    def run(self, cell: Cell) -> Observation:
        expected = {path for run in self.runs[self.base] for path in (*run.files, *run.unchanged)}
        traced = cell not in self.untraced and self.base not in self.untraced
        seen = observe(self._kind, cell, traced=traced, expected=expected, most_calls=MOST_CALLS)
        if cell is self.base and not self.runs[cell]:
            self._kind.check_baseline(seen)
        if traced and not self.runs[cell] and _may_be_the_tracer(seen):
            plain = observe(self._kind, cell, traced=False, expected=expected)
            if not plain.failure or not seen.usage.began:
                began = seen.usage.began
                self.untraced[cell] = (
                    "it fails under strace" if began else "strace cannot see inside"
                )
                seen = plain
        self.runs[cell].append(seen)
        return seen

    @property
    def _good_runs(self) -> list[Observation]:
        return [run for run in self.runs[self.base] if not run.failure]

    @property
    def first_run(self) -> str:
        first, *later = self._good_runs
        found = [habits.first_run_differs(first, run, self._target.root) for run in later]
        return found[-1] if found and all(found) else ""

    @property
    def steady_runs(self) -> list[Observation]:
        """Those of the baseline's that are like its samples."""
        return self._good_runs[1 if self.first_run else 0 :]

    def comparison(
        self, cell: Cell, around: Mapping[Cell, Surroundings], index: int = -1
    ) -> WorkComparison:
        baseline = Baseline(self.base, self.steady_runs, around[self.base], self._command)
        return WorkComparison(baseline, cell, self.runs[cell][index], around[cell])

    @property
    def _command(self) -> Sequence[str]:
        return self._kind.study.command

    def not_compared(self, cell: Cell) -> str:
        if reason := self.untraced.get(self.base):
            return f"only its output was compared, since {reason}"
        if reason := self.untraced.get(cell):
            return f"only its output and the files that it wrote were compared, since {reason}"
        if not all(self.runs[each][-1].usage.complete for each in (self.base, cell)):
            return "its whole output was compared, but only the first of its many system calls"
        return ""

    def not_followed(self, cell: Cell) -> str:
        """Why some of the programs that it started may not have been seen."""
        if reason := self.untraced.get(self.base) or self.untraced.get(cell):
            return reason
        return "" if self.runs[cell][-1].usage.complete else "it makes too many system calls"

    def why_apart(self) -> str | None:
        profile = self.base.wall.installed.profile
        if self._kind.study.prepare:
            return "--prepare would change what the other copies work on"
        if self.base not in self.untraced:
            return habits.why_apart(self.steady_runs, self._target.root)
        if profile.write or profile.network:
            return "it may write files or use the network, so two copies may fight"
        return None


def _warnings(accused: Mapping[Cell, bool], baseline: str) -> Iterator[Caution]:
    """One for all the mechanisms under which the same things differ."""
    groups: dict[tuple[str, bool], list[str]] = {}
    for cell, output_differs in accused.items():
        groups.setdefault((in_words(cell.differences), output_differs), []).append(cell.wall.name)
    for (text, output_differs), names in groups.items():
        message = (
            f"Under {', '.join(names)} the command behaves differently than under {baseline}, "
            f"so there is no ratio: {text}"
        )
        yield Caution(code="output-differs" if output_differs else "other-work", message=message)


def _preloading(cells: Sequence[Cell]) -> list[Cell]:
    """A wall of `--isolate` counts for itself the programs that it did not follow."""
    return [
        cell
        for cell in cells
        if "LD_PRELOAD" in cell.wall.mechanism.launch.env and not cell.wall.mechanism.is_drop_in
    ]


def _children_unchecked(look: _Pass, cells: Sequence[Cell]) -> Iterator[Caution]:
    groups: dict[str, list[str]] = {}
    for cell in _preloading(cells):
        if reason := look.not_followed(cell):
            groups.setdefault(reason, []).append(cell.wall.name)
    for reason, names in groups.items():
        message = (
            f"Under {', '.join(names)} a child that is static or set-id, or loses LD_PRELOAD, "
            "gets no preloaded library, so it is neither protected nor billed. Whether the "
            f"command has such a child was not checked, since {reason}."
        )
        yield Caution(code="children-unchecked", message=message)


def _ran_free(look: _Pass, cells: Sequence[Cell]) -> Iterator[Caution]:
    groups: dict[str, list[str]] = {}
    for cell in _preloading(cells):
        if programs := look.runs[cell][-1].usage.not_preloaded:
            groups.setdefault(listed(programs), []).append(cell.wall.name)
    for free, names in groups.items():
        message = (
            f"Under {', '.join(names)} a part of the command ran free: {free}. A program that is "
            "static or set-id, or loses LD_PRELOAD, gets no preloaded library. It is not "
            "protected, and its cost is not measured, so the ratio is a lower bound."
        )
        yield Caution(code="ran-free", message=message)


def _verdicts(
    look: _Pass, others: Sequence[Cell], around: Mapping[Cell, Surroundings]
) -> Iterator[tuple[Cell, list[Difference], bool]]:
    """What a second look does not repeat was chance. Also gives whether the output differs."""
    accused = [cell for cell in others if look.comparison(cell, around).differences]
    again = [cell for cell in accused if not look.runs[cell][-1].failure]
    for cell in again:
        look.run(cell)
    if again or look.first_run:
        look.run(look.base)
    for cell in others:
        first, last = look.comparison(cell, around, 0), look.comparison(cell, around)
        differences = last.differences if cell in accused and first.differences else []
        yield cell, differences, bool(differences and any(last.other_output()))


def _without_baseline(
    kind: Observable, cells: Sequence[Cell], failed: Observation
) -> Batch[Cell, CellKey]:
    """The rounds report a failure. Only what hangs is kept from them, where it would cost most."""
    reason, ready, failures = "the baseline failed, so nothing was compared", [], []
    for cell in cells:
        is_baseline = cell is cells[0] or cell.wall.control
        seen = failed if is_baseline or not failed.timed_out else observe(kind, cell, traced=False)
        if seen.timed_out:
            failures.append(failure(cell, seen.result))
        else:
            ready.append(replace(cell, not_compared=reason, must_run_apart=reason))
    return Batch(ready, failures=failures)


def _compared(builder: Builder, kind: Observable, cells: Sequence[Cell]) -> Batch[Cell, CellKey]:
    look, study = _Pass(kind, cells), kind.study
    base, others = cells[0], [cell for cell in cells[1:] if not cell.wall.control]
    if look.run(base).failure:
        return _without_baseline(kind, cells, look.runs[base][0])
    late = [cell for cell in others if look.run(cell).timed_out]
    if (second := look.run(base)).failure:
        message = (
            "The command worked once, and failed when it was run again. If one run spoils the "
            "next, undo it before each: --prepare COMMAND."
        )
        caution = Caution(code="works-once", message=message)
        return _without_baseline(kind, cells, second) + Batch(cautions=[caution])

    walls = look_around(builder, [cell.wall for cell in (base, *others)], study.timeout)
    around = {cell: walls[cell.wall] for cell in (base, *others)}
    judged, accused, failures = {}, {}, []
    for cell, differences, output_differs in _verdicts(look, others, around):
        unseen = "" if differences else look.not_compared(cell)
        same = None if unseen else not differences
        judged[cell] = replace(cell, same_work=same, differences=differences, not_compared=unseen)
        if not differences:
            facts = [each.what for each in other_facts(around[base], around[cell])]
            judged[cell] = replace(judged[cell], other_surroundings=facts)
        elif not study.rounds:
            judged[cell] = replace(judged[cell], most_rounds=FEWEST_ROUNDS)
        if differences and not look.runs[cell][-1].failure:
            accused[judged[cell]] = output_differs
    for cell in late:
        record = failure(cell, look.runs[cell][-1].result)
        record.detail += causes_of(judged.get(cell, cell))
        failures.append(record)

    last, unseen = look.steady_runs[-1], look.not_compared(base)
    cautions = [*_warnings(accused, base.wall.name), *_ran_free(look, [base, *others])]
    cautions += [*_children_unchecked(look, [base, *others]), *habits.detached(look.steady_runs)]
    cautions += [*habits.skipped_work(look.first_run, last), *habits.uncounted_cpu(last.usage)]
    for cell in (cell for cell in cells if cell is base or cell.wall.control):
        judged[cell] = replace(cell, same_work=None if unseen else True, not_compared=unseen)
    apart, hides_cpu = look.why_apart(), last.usage.disowns_children
    ready = [
        replace(judged.get(cell, cell), must_run_apart=apart, hides_cpu=hides_cpu)
        for cell in cells
        if cell not in late
    ]
    return Batch(ready, failures=failures, cautions=cautions)


def causes_of(cell: Cell) -> str:
    """To follow the complaint of a failed run."""
    causes = [each for each in cell.differences if not each.what.startswith("it failed (")]
    return f". In the untimed pass {in_words(causes)}" if causes else ""


def check_same_work(
    builder: Builder, kind: Observable, cells: Sequence[Cell]
) -> Batch[Cell, CellKey]:
    """These runs also warm the caches."""
    return sum((_compared(builder, kind, group) for group in by_point(cells)), Batch())
