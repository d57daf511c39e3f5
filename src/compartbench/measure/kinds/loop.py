"""Work that repeats: calibrated once for each mechanism, and checked against a checksum."""

from collections.abc import Sequence
from dataclasses import replace

from compartbench.batch import Batch
from compartbench.building.programs import build_programs
from compartbench.confine.launch import compose, confine_roles
from compartbench.measure.kinds import Kind, failure
from compartbench.measure.kinds._harness import sample, unproven
from compartbench.measure.model import ReadyCell, WantedCell, by_point
from compartbench.results.model import CellKey, Record
from compartbench.targets.opened import Slot
from compartbench.targets.trial import SHIFT_MARK, Trial, TrialResult

LoopCell = ReadyCell[None]


def _checksum(result: TrialResult) -> tuple[int, int] | None:
    """The sum, and the count of iterations behind it."""
    words = "".join(result.said("checksum")[-1:]).split()
    return (int(words[0]), int(words[1])) if len(words) == 2 and "".join(words).isdigit() else None


def _with_shared_counts(cells: Sequence[LoopCell]) -> list[LoopCell]:
    """A mechanism that is about as fast as the baseline gets its count, and so the very same work.

    Otherwise a cost that comes once, spread over different counts, would pass for a difference.
    """
    shared = []
    for group in by_point(cell for cell in cells if cell.iterations):
        first = group[0].iterations or 1
        for cell in group:
            is_alike = first / 1.5 <= (cell.iterations or 1) <= first * 1.5
            shared.append(replace(cell, iterations=first) if is_alike else cell)
    return shared + [cell for cell in cells if not cell.iterations]


def _reference_cell(cell: LoopCell) -> LoopCell:
    """One iteration with no mechanism, unless only this mechanism can run the work."""
    needs = set(cell.experiment.needs_for(cell.params))
    wall = cell.wall if needs & set(cell.wall.mechanism.offers) else cell.wall.unconfined
    once = {"trials": 1} if cell.experiment.trials_for(cell.params) else {}
    return replace(cell, wall=wall, iterations=1, params=cell.params | once)


class Loop(Kind[None]):
    def _run_once(self, cells: Sequence[LoopCell]) -> list[TrialResult]:
        return self.target.workspace.run([self.trial(cell, self.target.slot) for cell in cells])

    def _find_checksums(self, cells: Sequence[LoopCell]) -> Batch[LoopCell, CellKey]:
        """The checksum of one iteration, which every sample is held to."""
        groups = by_point(cell for cell in cells if cell.checksum is None)
        references = [_reference_cell(group[0]) for group in groups]
        build_programs(
            self.builder,
            [
                (c.wall.installed, c.experiment, c.experiment.roles_for(c.params))
                for c in references
            ],
        )
        ready, failures = [cell for cell in cells if cell.checksum is not None], []
        for group, result in zip(groups, self._run_once(references), strict=True):
            found = _checksum(result)
            if result.failed_step:
                failures += [failure(cell, result) for cell in group]
            elif not found or not found[0]:
                detail = "its checksum is zero or missing, so skipped work would not show"
                failures += [failure(cell, result, detail, "wrong-checksum") for cell in group]
            else:
                ready += [replace(cell, checksum=found[0]) for cell in group]
        return Batch(ready, failures=failures)

    def _calibrate(self, cells: Sequence[LoopCell]) -> Batch[LoopCell, CellKey]:
        uncounted = [cell for cell in cells if not cell.iterations]
        # The control takes the baseline's result.
        own = [cell for cell in uncounted if not cell.wall.control]
        results = dict(zip((cell.key for cell in own), self._run_once(own), strict=True))
        calibrated, failures = [], []
        for cell in uncounted:
            result = results[cell.key._replace(mechanism=cell.wall.mechanism.name)]
            found = _checksum(result)
            counted = replace(cell, iterations=found[1] if found else None)
            record = failure(cell, result) if result.failed_step else self.judge(counted, result)
            if record.status == "ok":
                calibrated.append(counted)
            else:
                failures.append(record)
        fixed = [cell for cell in cells if cell.iterations]
        return Batch(fixed + _with_shared_counts(calibrated), failures=failures)

    def prepare(self, cells: Sequence[WantedCell]) -> Batch[LoopCell, CellKey]:
        counted = [
            cell.ready(None, iterations=cell.iterations or cell.params.get("iterations"))
            for cell in cells
        ]
        return self._find_checksums(counted).then(self._calibrate)

    def trial(self, cell: LoopCell, slot: Slot) -> Trial:
        params = {name: value for name, value in cell.params.items() if name != "iterations"}
        calibrate = f"cb-calibrate={round(self.study.sample_time * 1e9)}"
        length = f"iterations={cell.iterations}" if cell.iterations else calibrate
        if cell.experiment.trials_for(params):
            params["cb-trials"] = params.pop("trials")
        shift = [f"cb-shift={SHIFT_MARK}"] if slot.shifted else []
        steps = confine_roles(cell.wall, cell.experiment, params, slot, [length, *shift])
        tracked = cell.experiment.measures("peak_rss")
        return compose(steps, slot, cell.label, self.study.timeout, track_memory=tracked)

    def judge(self, cell: LoopCell, result: TrialResult) -> Record:
        iterations = cell.iterations or 0
        expected = (iterations * (cell.checksum or 0)) % 2**64
        got = _checksum(result)
        all_denied = not got and result.said("denied") and not result.said("metric")
        if got != (expected, iterations) and not all_denied:
            detail = f"the checksum is {got[0] if got else 'missing'}, and should be {expected}"
            return failure(cell, result, detail, "wrong-checksum")
        return unproven(cell, result) or sample(cell, result)


KIND = Loop
