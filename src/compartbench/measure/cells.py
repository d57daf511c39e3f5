"""Crosses experiments with walls, and gets each cell ready to be measured."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from compartbench.batch import Batch
from compartbench.building.builder import Builder
from compartbench.building.packages import with_packages
from compartbench.building.programs import build_programs
from compartbench.confine.fitting import cannot_run
from compartbench.confine.wall import Wall
from compartbench.errors import MeasurementError
from compartbench.experiments.model import Experiment
from compartbench.experiments.params import Value
from compartbench.measure.instruments import Instrument, instrument_named
from compartbench.measure.kinds import kind_of
from compartbench.measure.library_use import check_library_use
from compartbench.measure.model import AnyCell, WantedCell, by_point
from compartbench.results.model import CellKey, PlannedCell
from compartbench.study.model import Entry, Study
from compartbench.study.plan import Point


def _unwanted(entry: Entry, instruments: Sequence[Instrument]) -> str | None:
    kinds = tuple(map(instrument_named, entry.only_with))
    if not kinds or any(isinstance(each, kinds) and each.has_sensor for each in instruments):
        return None
    return f"it is run only for --measure {' or '.join(entry.only_with)}, which has no sensor here"


def wanted_cells(
    points: Sequence[Point[Experiment]],
    walls: Sequence[Wall],
    factors: Mapping[str, Sequence[Value]],
    instruments: Sequence[Instrument] = (),
) -> list[WantedCell]:
    """The first wall is the baseline, which an experiment gets unasked, with its control."""
    cells = []
    for point, levels, wall in itertools.product(
        points, itertools.product(*factors.values()), walls
    ):
        entry = point.entry
        if entry.is_for(wall.name) or (wall.mechanism is walls[0].mechanism and not entry.exact):
            params = point.params | dict(zip(factors, levels, strict=True))
            cell = WantedCell(point.workload, params, wall, entry.rounds, metered=entry.metered)
            cells.append(replace(cell, unwanted=_unwanted(entry, instruments)))
    return cells


def _calibrated_as(cell: WantedCell, stored: PlannedCell | None) -> WantedCell:
    return replace(cell, iterations=stored.iterations, checksum=stored.checksum) if stored else cell


def _obstacle(cell: WantedCell) -> str | None:
    if cell.wall.mechanism.is_emulated:
        return "it is emulated here, and an emulator's cost says nothing about the hardware's"
    return cannot_run(cell.wall, cell.experiment, cell.params)


def _runnable(cells: Sequence[WantedCell]) -> Batch[WantedCell, CellKey]:
    reasons = {cell.key: cell.unwanted or _obstacle(cell) for cell in cells}
    skipped = {key: reason for key, reason in reasons.items() if reason}
    return Batch([cell for cell in cells if cell.key not in skipped], skipped)


def _fetch(cells: Sequence[WantedCell]) -> Batch[WantedCell, CellKey]:
    ready: list[WantedCell] = []
    skipped: dict[CellKey, str] = {}
    for group in by_point(cells):
        try:
            experiment = with_packages(group[0].experiment, group[0].params)
            ready += [replace(cell, experiment=experiment) for cell in group]
        except MeasurementError as error:
            skipped |= {cell.key: str(error) for cell in group}
    return Batch(ready, skipped)


def _build(builder: Builder, cells: Sequence[WantedCell]) -> Batch[WantedCell, CellKey]:
    wanted = [(c.wall.installed, c.experiment, c.experiment.roles_for(c.params)) for c in cells]
    outcomes = list(zip(cells, build_programs(builder, wanted), strict=True))
    return Batch(
        [cell for cell, problem in outcomes if not problem],
        failures=[c.record(status="failed", detail=f"it {why}") for c, why in outcomes if why],
    )


def _prepare(
    builder: Builder, study: Study, cells: Sequence[WantedCell], metered_time: float
) -> Batch[AnyCell, CellKey]:
    batch: Batch[AnyCell, CellKey] = Batch()
    alike: dict[tuple[str, float], list[WantedCell]] = {}
    for cell in cells:
        sample_time = max(study.sample_time, metered_time if cell.metered else 0)
        alike.setdefault((cell.experiment.kind, sample_time), []).append(cell)
    for (_, sample_time), own in alike.items():
        measurer = kind_of(own[0].experiment, study.changed(sample_time=sample_time), builder)
        batch += measurer.prepare(own).then(partial(check_library_use, measurer))
    order = {cell.key: index for index, cell in enumerate(cells)}
    return replace(batch, ready=sorted(batch.ready, key=lambda cell: order[cell.key]))


def prepare_cells(
    builder: Builder,
    study: Study,
    cells: Sequence[WantedCell],
    stored: Sequence[PlannedCell] = (),
    metered_time: float = 0,
) -> Batch[AnyCell, CellKey]:
    """`stored` holds the calibration of a run that is being resumed.

    `metered_time` is the shortest sample that the instruments can use.
    """
    known = {each.key: each for each in stored}
    runnable = _runnable([_calibrated_as(cell, known.get(cell.key)) for cell in cells])
    built = runnable.then(_fetch).then(lambda ready: _build(builder, ready))
    return built.then(lambda ready: _prepare(builder, study, ready, metered_time))
