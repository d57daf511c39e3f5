"""Chooses for each cell whether it takes turns or runs apart."""

from collections.abc import Sequence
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
# In bytes. A larger program no longer fits in a core's own caches.
CACHE_SIZE = 8 << 20


def _apart(cell: AnyCell, reason: str) -> AnyCell:
    return replace(cell, must_run_apart=reason)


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


def _after_pilot(turns: Turns, pilot: TrialResult, forced: bool) -> list[AnyCell]:
    problem = _pilot_problem(turns, pilot, forced)
    reasons = {cell: _own_obstacle(turns, cell) or problem for cell in turns.cells}
    for cell in turns.cells:
        if not forced and turns.is_plain(cell):
            reasons[cell] = reasons[cell] or "its cost is plain without turns"
    is_alone = sum(not reason for reason in reasons.values()) < 2
    return [
        _apart(cell, reason or "it has nobody to take turns with")
        if reason or is_alone
        else replace(cell, takes_turns=True, long_turns=pilot.peak_rss > CACHE_SIZE)
        for cell, reason in reasons.items()
    ]


def _chosen(builder: Builder, study: Study, cells: Sequence[AnyCell]) -> list[AnyCell]:
    chosen, candidates = [], []
    for group in by_point(cells):
        turns = turns_of(kind_of(group[0].experiment, study, builder), group)
        if not turns:
            chosen += [_apart(cell, "it is measured as a whole launch") for cell in group]
        elif reason := _own_obstacle(turns, turns.baseline):
            chosen += [_apart(cell, reason) for cell in group]
        else:
            candidates.append(turns)

    slot = builder.target.slot
    pilots = [replace(t.pilot(slot), track_activity=True, track_memory=True) for t in candidates]
    for turns, pilot in zip(candidates, builder.target.workspace.run(pilots), strict=True):
        chosen += _after_pilot(turns, pilot, forced=study.schedule == "turns")
    by_key = {cell.key: cell for cell in chosen}
    return [by_key[cell.key] for cell in cells]


def _refusals(cells: Sequence[AnyCell]) -> list[Caution]:
    first = {cell.must_run_apart: cell for cell in reversed(cells) if not cell.takes_turns}
    return [
        Caution(code="ran-apart", message=f"{cell.label} could not take turns: {reason}.")
        for reason, cell in first.items()
    ]


def _as_stored(cell: AnyCell, stored: PlannedCell | None) -> AnyCell:
    if not stored:
        return cell
    return replace(cell, takes_turns=stored.schedule == "turns", long_turns=stored.long_turns)


def choose_schedules(
    builder: Builder,
    study: Study,
    cells: Sequence[AnyCell],
    stored: Sequence[PlannedCell] = (),
) -> Batch[AnyCell, CellKey]:
    """`stored` holds the choices of a run that is being resumed."""
    if known := {each.key: each for each in stored}:
        return Batch([_as_stored(cell, known.get(cell.key)) for cell in cells])
    if study.schedule == "apart":
        return Batch(list(cells))
    if study.measure:
        chosen = [_apart(cell, "an instrument watches the whole machine") for cell in cells]
    else:
        chosen = _chosen(builder, study, cells)
    return Batch(chosen, cautions=_refusals(chosen) if study.schedule == "turns" else [])
