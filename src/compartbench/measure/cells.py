"""Crosses experiments with walls, and gets each cell ready to be measured."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from compartbench.batch import Batch
from compartbench.building.builder import Builder
from compartbench.building.programs import build_programs
from compartbench.confine.fitting import cannot_run
from compartbench.confine.wall import Wall
from compartbench.experiments.model import Experiment
from compartbench.experiments.params import Value
from compartbench.measure.kinds import kind_of
from compartbench.measure.library_use import check_library_use
from compartbench.measure.model import AnyCell, WantedCell
from compartbench.results.model import CellKey, PlannedCell
from compartbench.study.model import Study
from compartbench.study.plan import Point


def wanted_cells(
    points: Sequence[Point[Experiment]],
    walls: Sequence[Wall],
    factors: Mapping[str, Sequence[Value]],
) -> list[WantedCell]:
    """The first wall is the baseline, which every experiment gets, with its control."""
    cells = []
    for point, levels, wall in itertools.product(
        points, itertools.product(*factors.values()), walls
    ):
        if point.entry.is_for(wall.name) or wall.mechanism is walls[0].mechanism:
            params = point.params | dict(zip(factors, levels, strict=True))
            cells.append(WantedCell(point.workload, params, wall, point.entry.rounds))
    return cells


def _calibrated_as(cell: WantedCell, stored: PlannedCell | None) -> WantedCell:
    return replace(cell, iterations=stored.iterations, checksum=stored.checksum) if stored else cell


def _runnable(cells: Sequence[WantedCell]) -> Batch[WantedCell, CellKey]:
    reasons = {cell.key: cannot_run(cell.wall, cell.experiment, cell.params) for cell in cells}
    skipped = {key: reason for key, reason in reasons.items() if reason}
    return Batch([cell for cell in cells if cell.key not in skipped], skipped)


def _build(builder: Builder, cells: Sequence[WantedCell]) -> Batch[WantedCell, CellKey]:
    wanted = [(c.wall.installed, c.experiment, c.experiment.roles_for(c.params)) for c in cells]
    outcomes = list(zip(cells, build_programs(builder, wanted), strict=True))
    return Batch(
        [cell for cell, problem in outcomes if not problem],
        failures=[c.record(status="failed", detail=f"it {why}") for c, why in outcomes if why],
    )


def _prepare(
    builder: Builder, study: Study, cells: Sequence[WantedCell]
) -> Batch[AnyCell, CellKey]:
    batch: Batch[AnyCell, CellKey] = Batch()
    for kind in dict.fromkeys(cell.experiment.kind for cell in cells):
        own = [cell for cell in cells if cell.experiment.kind == kind]
        measurer = kind_of(own[0].experiment, study, builder)
        batch += measurer.prepare(own).then(partial(check_library_use, measurer))
    order = {cell.key: index for index, cell in enumerate(cells)}
    return replace(batch, ready=sorted(batch.ready, key=lambda cell: order[cell.key]))


def prepare_cells(
    builder: Builder, study: Study, cells: Sequence[WantedCell], stored: Sequence[PlannedCell] = ()
) -> Batch[AnyCell, CellKey]:
    """`stored` holds the calibration of a run that is being resumed."""
    known = {each.key: each for each in stored}
    runnable = _runnable([_calibrated_as(cell, known.get(cell.key)) for cell in cells])
    built = runnable.then(lambda ready: _build(builder, ready))
    return built.then(lambda ready: _prepare(builder, study, ready))
