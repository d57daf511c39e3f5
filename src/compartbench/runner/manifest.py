"""Writes down what a run is, before its first sample."""

import hashlib
import platform
from collections.abc import Sequence
from datetime import UTC, datetime

from compartbench import __version__
from compartbench.building.programs import hash_what_was_built
from compartbench.experiments.model import Workload
from compartbench.measure.instruments import Instrument
from compartbench.results.model import (
    ExperimentInfo,
    Manifest,
    MetricInfo,
    PlannedCell,
    ProbeInfo,
    Skipped,
    point_label,
)
from compartbench.study.plan import Plan
from compartbench.study.site import Cell, Setup, Site


def _definitions(plan: Plan) -> str:
    """Changes with the meaning of a file, but not with its place or with keys left at defaults."""
    workloads: list[Workload] = [point.workload for point in plan.experiments]
    workloads += [point.workload for point in plan.probes]
    text = [
        w.model_dump_json(exclude={"folder", "description"}, exclude_defaults=True)
        for w in workloads
    ]
    text += [
        mechanism.model_dump_json(include={"launch", "proof", "lacks"}, exclude_defaults=True)
        for mechanism in plan.mechanisms
    ]
    return hashlib.sha256("".join(dict.fromkeys(text)).encode()).hexdigest()


def _experiments(
    cells: Sequence[Cell], instruments: Sequence[Instrument]
) -> dict[str, ExperimentInfo]:
    described: dict[str, ExperimentInfo] = {}
    for cell in cells:
        experiment = cell.experiment
        if experiment.name not in described:
            described[experiment.name] = ExperimentInfo(
                description=experiment.description,
                param_types={name: each.type for name, each in experiment.parameters.items()},
                metrics={n: MetricInfo(**m.model_dump()) for n, m in experiment.metrics.items()},
            )
        for instrument in instruments:
            described[experiment.name].metrics |= instrument.metrics(cell)
    return described


def _skipped(setups: Sequence[Setup], cells: Sequence[Cell]) -> list[Skipped]:
    skipped = [Skipped(what=s.name, reason=s.problem) for s in setups if s.problem]
    groups: dict[tuple[str, str], list[Cell]] = {}
    for cell in cells:
        groups.setdefault((cell.experiment.name, cell.setup.name), []).append(cell)
    for (experiment, mechanism), group in groups.items():
        whole = len({cell.skip for cell in group}) == 1
        for cell in group[:1] if whole else group:
            what = experiment if whole else point_label(experiment, cell.params)
            if cell.skip:
                skipped.append(Skipped(what=f"{what} under {mechanism}", reason=cell.skip))
    for setup in setups:
        reason = "a known load did not show rightly from outside, so the figure is unavailable"
        skipped += [
            Skipped(what=f"{m} under {setup.name}", reason=reason) for m in setup.info.unavailable
        ]
    return skipped


def describe_run(
    site: Site,
    plan: Plan,
    setups: Sequence[Setup],
    cells: Sequence[Cell],
    instruments: Sequence[Instrument],
    repeat: str,
) -> Manifest:
    hash_what_was_built(site)
    study, target = site.study, site.workspace.target
    return Manifest(
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        repeat=repeat,
        study=study.model_dump(mode="json", exclude_defaults=True),
        seed=study.seed or 0,
        quick=study.quick,
        target=target.address,
        labels=list(target.labels),
        notes=[*study.notes, *target.notes],
        margin=study.margin,
        access=site.access.model_dump() | {"system": site.host.system_paths},
        versions={"compartbench": __version__, "python": platform.python_version()},
        host=site.host.identity,
        facts=site.host.facts,
        definitions=_definitions(plan),
        binaries=site.binaries,
        # One that does not work is listed where its probes, all errors, have to be shown.
        mechanisms=[
            s.info for s in setups if not s.problem or (plan.probes and s.name in plan.named)
        ],
        experiments=_experiments(cells, instruments),
        probes={p.workload.name: ProbeInfo(**p.workload.model_dump()) for p in plan.probes},
        cells=[
            PlannedCell(
                **cell.record(iterations=cell.iterations).model_dump(), checksum=cell.checksum
            )
            for cell in cells
            if not cell.skip and not cell.failure
        ],
        failures=[cell.failure for cell in cells if cell.failure],
        skipped=_skipped(setups, cells),
        warnings=site.cautions,
    )
