"""Work that repeats: calibrated once for each mechanism, and checked against a checksum."""

from collections.abc import Sequence

from compartbench.building.programs import build_programs
from compartbench.confine.launch import compose, launch_roles
from compartbench.experiments.model import Experiment
from compartbench.experiments.params import Params
from compartbench.measure.kinds import Kind, failure
from compartbench.measure.kinds._harness import sample, unproven
from compartbench.results.model import Record, params_key
from compartbench.study.model import Study
from compartbench.study.site import Cell, Setup, Site
from compartbench.targets.trial import Trial, TrialResult


def _trial(site: Site, cell: Cell, setup: Setup, iterations: int | None) -> Trial:
    params = {name: value for name, value in cell.params.items() if name != "iterations"}
    calibrate = f"cb-calibrate={round(site.study.sample_time * 1e9)}"
    extra = [f"iterations={iterations}" if iterations else calibrate]
    launches = launch_roles(site, setup, cell.experiment, params, extra)
    tracked = any(metric.source == "peak_rss" for metric in cell.experiment.metrics.values())
    return compose(site, launches, cell.label, track_memory=tracked)


def _checksum(result: TrialResult) -> tuple[int, int] | None:
    """The sum, and the count of iterations behind it."""
    words = "".join(result.said("checksum")[-1:]).split()
    return (int(words[0]), int(words[1])) if len(words) == 2 and "".join(words).isdigit() else None


def _share_counts(cells: Sequence[Cell]) -> None:
    """A mechanism that is about as fast as the baseline gets its count, and so the very same work.

    Otherwise a cost that comes once, spread over different counts, would pass for a difference.
    """
    first: dict[tuple[str, str], int] = {}
    for cell in cells:
        own = cell.iterations or 1
        shared = first.setdefault((cell.experiment.name, params_key(cell.params)), own)
        cell.iterations = shared if shared / 1.5 <= own <= shared * 1.5 else own


class Loop(Kind):
    def _find_references(self, site: Site, cells: Sequence[Cell]) -> None:
        """The checksum of one iteration with no mechanism, which every sample is held to."""
        groups: dict[tuple[str, str], list[Cell]] = {}
        for cell in cells:
            groups.setdefault((cell.experiment.name, params_key(cell.params)), []).append(cell)
        firsts = [group[0] for group in groups.values()]
        # What only a mechanism can run takes its reference from that mechanism.
        hosts = [
            cell.setup
            if set(cell.experiment.needs_for(cell.params)) & set(cell.setup.mechanism.offers)
            else site.unconfined
            for cell in firsts
        ]
        pairs = list(zip(firsts, hosts, strict=True))
        build_programs(
            site, [(h, c.experiment, c.experiment.roles_for(c.params)) for c, h in pairs]
        )
        results = site.workspace.run([_trial(site, cell, host, 1) for cell, host in pairs])
        for group, result in zip(groups.values(), results, strict=True):
            reference = None if result.failed_step else _checksum(result)
            for cell in group:
                if result.failed_step:
                    cell.failure = failure(cell, result)
                elif not reference or not reference[0]:
                    detail = "its checksum is zero or missing, so skipped work would not show"
                    cell.failure = failure(cell, result, detail, "wrong-checksum")
                else:
                    cell.checksum = reference[0]

    def prepare(self, site: Site, cells: Sequence[Cell]) -> None:
        if new := [cell for cell in cells if cell.checksum is None]:
            self._find_references(site, new)
        for cell in cells:
            cell.iterations = cell.iterations or int(cell.params.get("iterations", 0)) or None
        open_cells = [cell for cell in cells if not cell.iterations and not cell.failure]
        own = [cell for cell in open_cells if not cell.setup.mirrors]
        results = site.workspace.run([_trial(site, c, c.setup, None) for c in own]) if own else []
        calibrated = {}
        for cell, result in zip(own, results, strict=True):
            calibrated[cell.setup.name, cell.experiment.name, params_key(cell.params)] = result
        for cell in open_cells:
            name = cell.setup.mirrors or cell.setup.name
            result = calibrated[name, cell.experiment.name, params_key(cell.params)]
            cell.iterations = (_checksum(result) or (0, None))[1]
            record = failure(cell, result) if result.failed_step else self.judge(site, cell, result)
            if record.status != "ok":
                cell.failure = record
        _share_counts([cell for cell in open_cells if cell.iterations and not cell.failure])

    def trial(self, site: Site, cell: Cell) -> Trial:
        return _trial(site, cell, cell.setup, cell.iterations)

    def judge(self, site: Site, cell: Cell, result: TrialResult) -> Record:
        iterations = cell.iterations or 0
        expected = (iterations * (cell.checksum or 0)) % 2**64
        got = _checksum(result)
        all_denied = not got and result.said("denied") and not result.said("metric")
        if got != (expected, iterations) and not all_denied:
            detail = f"the checksum is {got[0] if got else 'missing'}, and should be {expected}"
            return failure(cell, result, detail, "wrong-checksum")
        return unproven(cell, result) or sample(cell, result)

    def estimate(self, study: Study, experiment: Experiment, params: Params) -> float:
        size = params.get("size", 0)
        moved = 0 if isinstance(size, str) else size
        one = experiment.estimate.iteration + experiment.estimate.byte * moved
        timed = max(one * int(params.get("iterations", 0)) or study.sample_time, one)
        return timed + max(timed / 8, one)


KIND = Loop()
