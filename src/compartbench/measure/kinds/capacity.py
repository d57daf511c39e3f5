"""Replicas of one program, started until a limit is reached, and then wiped."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import median

from compartbench.batch import Batch
from compartbench.building.programs import program_path
from compartbench.building.user_program import command_paths, user_program
from compartbench.confine.evidence import objection
from compartbench.confine.launch import (
    ConfinedStep,
    compose,
    confine,
    confine_roles,
    proof_arguments,
)
from compartbench.experiments.kinds import replica_count
from compartbench.experiments.model import Experiment
from compartbench.measure.kinds import Grant, Kind, failure
from compartbench.measure.kinds._user_program import with_program
from compartbench.measure.model import ReadyCell, WantedCell
from compartbench.results.model import Caution, CellKey, Record
from compartbench.targets.opened import Slot
from compartbench.targets.trial import Mode, Step, Trial, TrialResult

USUAL_SHARE = 0.5
# A larger fill takes long, and is itself a mean over many replicas.
MOST_TO_REPEAT = 200
# Below this, the fall in the machine's available memory is mostly other programs' doing.
CLEAR_FALL = 512 << 20
Point = dict[str, float]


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
    if fall > CLEAR_FALL:
        costs.append(fall / last["alive"])
    if costs:
        values |= {"per_replica": costs[0], "projected_maximum": first["available"] // max(costs)}
    return values


def _limited(cell: WantedCell) -> WantedCell:
    is_large = replica_count(cell.params) > MOST_TO_REPEAT
    return replace(cell, most_rounds=cell.most_rounds or 1) if is_large else cell


class Capacity(Kind[str]):
    """A cell's state is the path of the program that is replicated."""

    is_foreign = True

    def grant(self, experiment: Experiment) -> Grant:
        return Grant(command_paths(self.target, self.study) if self.study.command else ())

    def prepare(self, cells: Sequence[WantedCell]) -> Batch[ReadyCell[str], CellKey]:
        cells = list(map(_limited, cells))
        if self.study.command:
            return with_program(self.builder, cells, user_program(self.target, self.study))
        return Batch(
            [c.ready(program_path(c.wall.installed, c.experiment, "replica")) for c in cells]
        )

    def _replica(self, cell: ReadyCell[str], slot: Slot) -> ConfinedStep:
        if self.study.command:
            directory = self.target.working_directory(self.study.directory)
            step = Step([cell.state, *self.study.command[1:]], directory)
        else:
            step = Step([cell.state, f"scratch={slot.scratch}", *proof_arguments(cell.wall, slot)])
        return confine(cell.wall, step, replace(slot, suffix="-NUMBERED"))

    def trial(self, cell: ReadyCell[str], slot: Slot) -> Trial:
        replica, count = self._replica(cell, slot), replica_count(cell.params)
        hold, pace = (int(cell.params.get(name, 0)) for name in ("hold", "pace"))
        seconds = self.study.timeout + min(count, 20_000) * (0.5 + pace / 1e9)
        limits = {"memory": 1 if "in_use" in cell.params else USUAL_SHARE, "in_use": 1}
        given = {**limits, **cell.params, "count": count, "hold": hold, "pace": pace}
        given["deadline"] = round(seconds * 1e9)
        if not self.study.command:
            given["ready"] = "@cb ready"
        *before, driver = confine_roles(cell.wall.unconfined, cell.experiment, given, slot)
        variables = [f"env={name}={value}" for name, value in replica.step.environment.items()]
        argv = [*driver.step.argv, *variables, "--", *replica.step.argv]
        step = replace(driver.step, argv=argv, directory=replica.step.directory)
        # The driver kills them itself, so what a killed sandbox leaves is always cleaned up.
        tidy = [ConfinedStep(replace(each, mode=Mode.RUN)) for each in replica.cleanup]
        steps = [*before[:1], replace(replica, step=step), *tidy]
        return compose(steps, slot, cell.label, 2 * seconds + hold / 1e9)

    def judge(self, cell: ReadyCell[str], result: TrialResult) -> Record:
        driver = next(step for step in result.steps if step.said("limit"))
        if not self.study.command and (doubt := objection(cell.wall, driver)):
            return failure(cell, result, f"the mechanism is not in force: {doubt}", "unproven")
        points = [
            {
                name: float(value)
                for name, _, value in (word.partition("=") for word in line.split())
            }
            for line in driver.said("point")
        ]
        weighed, end = [p for p in points if "rss" in p and p["alive"]], points[-2]
        # That they did not last is the answer of a hold.
        held = float(driver.said("held")[0]) if "hold" in cell.params else None
        if not weighed or (not end["ready"] and held is None):
            return failure(cell, result, "no replica was still alive at the end")
        values = _values(points, weighed, result)
        if "peak_rss" in cell.wall.unavailable:
            # Their memory lies in processes that are not ours.
            values = {name: values[name] for name in ("start", "replicas", "wipe")}
        if held is not None:
            values["held"] = held
        record = cell.record(values=values, series=points, wall=driver.wall)
        record.detail = f"the fill ended at the limit of {driver.said('limit')[0]}"
        if driver.said("short"):
            record.detail += "; the hold ended early, at the limit of memory"
        if self.study.command and "ready" not in cell.params:
            record.detail += "; a replica was taken as ready once it stopped growing (see `ready`)"
        if cell.verified and not self.study.command:
            record.proof = "in-process"
        if died := int(end["started"] - end["alive"]):
            message = (
                f"{died} of {end['started']:.0f} replicas died, the last "
                f"{driver.said('ending')[0]}; only the living are counted."
            )
            record.warnings.append(Caution(code="replicas-died", message=message))
        if end["swap"] > points[0]["swap"]:
            record.warnings.append(Caution(code="swapping", message="swap grew during the fill."))
        return record


KIND = Capacity
