"""Chooses for each cell whether it takes turns or runs apart."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from compartbench.batch import Batch
from compartbench.building.builder import Builder
from compartbench.measure.kinds import kind_of
from compartbench.measure.model import AnyCell, by_point
from compartbench.measure.turns import Turns, turns_of
from compartbench.results.model import Caution, CellKey, PlannedCell
from compartbench.study.model import Study
from compartbench.targets.trial import TrialResult

# Of the machine's memory, what all the copies together may take.
MEMORY_SHARE = 0.5
# As MAX_SEATS in native/supervisor/turns.c, less the seat of a trial that runs alone.
MOST_SEATS = 255


def _own_obstacle(turns: Turns, cell: AnyCell) -> str | None:
    for mechanism in (layer.mechanism for layer in cell.wall.layers):
        if mechanism.runs_apart:
            return mechanism.runs_apart
    return cell.must_run_apart or turns.obstacle(cell)


def _pilot_problem(turns: Turns, pilot: TrialResult, forced: bool) -> str | None:
    if pilot.failed_step:
        return "its first trial failed"
    memory = pilot.activity.machine_memory if pilot.activity else 0
    too_large = memory and pilot.peak_rss * len(turns.cells) > MEMORY_SHARE * memory
    if too_large or len(turns.cells) > MOST_SEATS:
        return "its copies would not fit in memory together"
    return None if forced else turns.drawback(pilot)


def _reasons(builder: Builder, study: Study, cells: Sequence[AnyCell]) -> dict[CellKey, str]:
    """Why cells run apart. The others take turns."""
    reasons: dict[CellKey, str | None] = {}
    candidates = []
    for group in by_point(cells):
        turns = turns_of(kind_of(group[0].experiment, study, builder), group)
        shared = _own_obstacle(turns, group[0]) if turns else "it is measured as a whole launch"
        reasons |= {cell.key: shared for cell in group}
        if turns and not shared:
            reasons |= {cell.key: _own_obstacle(turns, cell) for cell in group}
            candidates.append(turns)

    slot = builder.target.slot
    pilots = [replace(t.pilot(slot), track_activity=True, track_memory=True) for t in candidates]
    for turns, pilot in zip(candidates, builder.target.workspace.run(pilots), strict=True):
        problem = _pilot_problem(turns, pilot, forced=study.schedule == "turns")
        for cell in filter(turns.is_plain, turns.cells) if study.schedule == "auto" else ():
            reasons[cell.key] = reasons[cell.key] or "its cost is plain without turns"
        if sum(not reasons[cell.key] for cell in turns.cells) < 2:
            problem = problem or "it has nobody to take turns with"
        reasons |= {cell.key: reasons[cell.key] or problem for cell in turns.cells}
    return {key: reason for key, reason in reasons.items() if reason}


def _refusals(cells: Sequence[AnyCell], reasons: Mapping[CellKey, str]) -> list[Caution]:
    first = {reasons[cell.key]: cell for cell in reversed(cells) if cell.key in reasons}
    return [
        Caution(code="ran-apart", message=f"{cell.label} could not take turns: {reason}.")
        for reason, cell in first.items()
    ]


def choose_schedules(
    builder: Builder,
    study: Study,
    cells: Sequence[AnyCell],
    stored: Sequence[PlannedCell] = (),
) -> Batch[AnyCell, CellKey]:
    """`stored` holds the choices of a run that is being resumed."""
    if stored:
        in_turns = {each.key for each in stored if each.schedule == "turns"}
        return Batch([replace(cell, takes_turns=cell.key in in_turns) for cell in cells])
    if study.schedule == "apart":
        return Batch(list(cells))
    if study.measure:
        reasons = {cell.key: "an instrument watches the whole machine" for cell in cells}
    else:
        reasons = _reasons(builder, study, cells)
    chosen = [
        replace(cell, takes_turns=cell.key not in reasons, must_run_apart=reasons.get(cell.key))
        for cell in cells
    ]
    return Batch(chosen, cautions=_refusals(cells, reasons) if study.schedule == "turns" else [])
