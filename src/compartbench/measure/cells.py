"""Crosses experiments with mechanisms, and gets each cell ready to be measured."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace

from compartbench.building.bindings import binding_of
from compartbench.building.install import unmet_need
from compartbench.building.programs import build_programs
from compartbench.experiments.model import Workload, holds
from compartbench.experiments.params import Params, Value
from compartbench.measure.kinds import kind_named
from compartbench.results.model import PlannedCell, params_key
from compartbench.study.model import Entry
from compartbench.study.plan import Plan
from compartbench.study.site import Cell, Setup, Site


def is_wanted(entry: Entry, setup: Setup, baseline: Setup) -> bool:
    return (
        not entry.mechanisms
        or setup.name in entry.mechanisms
        or setup.mechanism is baseline.mechanism
    )


def cannot_run(site: Site, setup: Setup, workload: Workload, params: Params) -> str | None:
    mechanism = setup.mechanism
    binds = mechanism.scope == "library" and mechanism.build.bind != "shared"
    if binds and not workload.calls_a_library(params):
        return "it walls off libraries, and this workload has none that is described to it"
    refusal = getattr(binding_of(setup), "refusal", None)
    for name, library in workload.libraries.items():
        if refusal and holds(library.used_when, params) and (reason := refusal(name, library)):
            return str(reason)
    return unmet_need(site, mechanism, workload.needs_for(params))


def make_cells(
    site: Site, plan: Plan, setups: Sequence[Setup], factors: Mapping[str, Sequence[Value]]
) -> list[Cell]:
    cells = []
    for point, levels, setup in itertools.product(
        plan.experiments, itertools.product(*factors.values()), setups
    ):
        if is_wanted(point.entry, setup, setups[0]):
            params = point.params | dict(zip(factors, levels, strict=True))
            skip = cannot_run(site, setup, point.workload, params)
            cells.append(Cell(point.workload, params, setup, point.entry.rounds, skip=skip))
    return cells


def prepare_cells(site: Site, cells: Sequence[Cell], frozen: Sequence[PlannedCell] = ()) -> None:
    """`frozen` holds the calibration of a run that is being resumed."""
    known = {(c.experiment, params_key(c.params), c.mechanism): c for c in frozen}
    open_cells = [cell for cell in cells if not cell.skip]
    wanted = [(c.setup, c.experiment, c.experiment.roles_for(c.params)) for c in open_cells]
    for cell, problem in zip(open_cells, build_programs(site, wanted), strict=True):
        if problem:
            cell.failure = cell.record(status="failed", detail=f"it {problem}")
        if stored := known.get((cell.experiment.name, params_key(cell.params), cell.setup.name)):
            cell.iterations, cell.checksum = stored.iterations, stored.checksum
    if site.least_sample_time > site.study.sample_time:
        site = replace(site, study=site.study.changed(sample_time=site.least_sample_time))
    for name in dict.fromkeys(cell.experiment.kind for cell in open_cells):
        if own := [c for c in open_cells if c.experiment.kind == name and not c.failure]:
            kind_named(name).prepare(site, own)
