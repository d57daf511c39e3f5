"""Replicas of one program, started until a limit is reached, and then wiped."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import median

from compartbench.building.programs import program_path
from compartbench.confine.launch import Launch, compose, confine, launch_roles, proof_arguments
from compartbench.confine.proving import objection
from compartbench.confine.user_program import allow_command, program_for, working_directory
from compartbench.experiments.model import Experiment
from compartbench.experiments.params import Params
from compartbench.measure.kinds import Kind, failure
from compartbench.results.model import Caution, Record
from compartbench.study.model import Study
from compartbench.study.site import Cell, Site
from compartbench.targets.trial import Mode, Step, Trial, TrialResult

USUAL_COUNT = 20
USUAL_SHARE = 0.5
MOST_COUNT = 100_000
# A larger fill takes long, and is itself a mean over many replicas.
MOST_TO_REPEAT = 200
# Below this, the fall in the machine's available memory is mostly other programs' doing.
CLEAR_FALL = 512 << 20
Point = dict[str, float]


def _count(params: Params) -> int:
    return int(params.get("count", MOST_COUNT if "memory" in params else USUAL_COUNT))


def _per_replica(weighed: Sequence[Point]) -> float | None:
    """The slope over the last half, since the first replicas also pay for what all share."""
    last = weighed[-1]
    if "pss" not in last:
        return None
    earlier = [p for p in weighed if "pss" in p and 0 < p["alive"] <= last["alive"] / 2]
    if earlier and last["pss"] > earlier[-1]["pss"]:
        slope = (last["pss"] - earlier[-1]["pss"]) / (last["alive"] - earlier[-1]["alive"])
        # It is steeper than the mean only if the earlier replicas have grown since.
        return min(slope, last["pss"] / last["alive"])
    return last["pss"] / last["alive"]


def _values(points: Sequence[Point], weighed: Sequence[Point], result: TrialResult) -> Point:
    first, last = points[0], weighed[-1]
    values = {
        "resident": last["rss"] / last["alive"],
        "start": median(point["start"] for point in points if "start" in point),
        "replicas": points[-2]["ready"],
        "wipe": float(result.said("gone")[0]),
    }
    if back := result.said("back"):
        values["memory_back"] = float(back[0])
    fall, own = first["available"] - last["available"], _per_replica(weighed)
    # The machine's own figure includes the kernel's memory for each replica.
    costs = [own] if own else []
    costs += [fall / last["alive"]] if fall > CLEAR_FALL else []
    if costs:
        values |= {"per_replica": costs[0], "projected_maximum": first["available"] // max(costs)}
    return values


class Capacity(Kind):
    is_foreign = True

    def grant(self, site: Site, experiment: Experiment) -> None:
        if site.study.command:
            allow_command(site)

    def prepare(self, site: Site, cells: Sequence[Cell]) -> None:
        for cell in cells:
            if _count(cell.params) > MOST_TO_REPEAT:
                cell.most_rounds = cell.most_rounds or 1
            if site.study.command:
                cell.kept["program"], cell.skip = program_for(
                    site, cell.setup, site.study.command[0]
                )
            else:
                cell.kept["proven_inside"] = True

    def _replica(self, site: Site, cell: Cell) -> Launch:
        if site.study.command:
            step = Step([cell.kept["program"], *site.study.command[1:]], working_directory(site))
        else:
            program = f"{site.root}/{program_path(site, cell.setup, cell.experiment, 'replica')}"
            step = Step([program, f"scratch={site.scratch}", *proof_arguments(site, cell.setup)])
        return confine(site, cell.setup, step, suffix="-NUMBERED")

    def trial(self, site: Site, cell: Cell) -> Trial:
        replica, hold = self._replica(site, cell), int(cell.params.get("hold", 0))
        seconds = site.study.timeout + min(_count(cell.params), 20_000) * 0.5
        given = {"memory": USUAL_SHARE, **cell.params, "count": _count(cell.params), "hold": hold}
        given["deadline"] = round(seconds * 1e9)
        if not site.study.command:
            given["ready"] = "@cb ready"
        *before, driver = launch_roles(site, site.unconfined, cell.experiment, given)
        variables = [f"env={name}={value}" for name, value in replica.step.environment.items()]
        argv = [*driver.step.argv, *variables, "--", *replica.step.argv]
        step = replace(driver.step, argv=argv, directory=replica.step.directory)
        # The driver kills them itself, so what a killed sandbox leaves is always cleaned up.
        tidy = [Launch(replace(each, mode=Mode.RUN)) for each in replica.cleanup]
        launches = [*before[:1], replace(replica, step=step), *tidy]
        return compose(site, launches, cell.label, timeout=2 * seconds + hold / 1e9)

    def judge(self, site: Site, cell: Cell, result: TrialResult) -> Record:
        driver = next(step for step in result.steps if step.said("limit"))
        if not site.study.command and (doubt := objection(cell.setup, driver)):
            return failure(cell, result, f"the mechanism is not in force: {doubt}", "unproven")
        points = [
            {
                name: float(value)
                for name, _, value in (word.partition("=") for word in line.split())
            }
            for line in driver.said("point")
        ]
        weighed, end = [p for p in points if "rss" in p and p["alive"]], points[-2]
        if not end["ready"] or not weighed:
            return failure(cell, result, "no replica was still alive at the end")
        values = _values(points, weighed, result)
        if "peak_rss" in cell.setup.info.unavailable:
            # Their memory lies in processes that are not ours.
            values = {name: values[name] for name in ("start", "replicas", "wipe")}
        record = cell.record(values=values, series=points, wall=driver.wall)
        record.detail = f"the fill ended at the limit of {driver.said('limit')[0]}"
        if site.study.command and "ready" not in cell.params:
            record.detail += "; a replica was taken as ready once it stopped growing (see `ready`)"
        record.proof = "in-process" if cell.setup.info.verified else "none"
        if died := int(end["started"] - end["alive"]):
            message = f"{died} of {end['started']:.0f} replicas died; only the living are counted."
            record.warnings.append(Caution(code="replicas-died", message=message))
        if end["swap"] > points[0]["swap"]:
            record.warnings.append(Caution(code="swapping", message="swap grew during the fill."))
        return record

    def estimate(self, study: Study, experiment: Experiment, params: Params) -> float:
        return min(_count(params), 10_000) * experiment.estimate.iteration


KIND = Capacity()
