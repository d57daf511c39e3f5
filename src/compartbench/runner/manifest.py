"""Writes down what a run is, before its first sample."""

import hashlib
import platform
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime

from compartbench.access.model import Profile
from compartbench.batch import Batch
from compartbench.building.builder import Builder
from compartbench.confine.pasting import standalone_prefix
from compartbench.confine.wall import Wall, info_of
from compartbench.experiments.model import Workload
from compartbench.measure.instruments import Instrument
from compartbench.measure.model import AnyCell, WantedCell
from compartbench.probes.model import PROBES
from compartbench.results.model import (
    CellKey,
    ExperimentInfo,
    Fact,
    Manifest,
    MechanismInfo,
    MetricInfo,
    ProbeInfo,
    Skipped,
)
from compartbench.runner.reach import secrets_caution
from compartbench.study.plan import Plan
from compartbench.study.unknown_names import unknown_names
from compartbench.version import __version__


def _definitions(plan: Plan) -> str:
    """Changes with the meaning of a file, but not with its place or with keys left at defaults."""
    workloads: list[Workload] = [point.workload for point in plan.experiments]
    workloads += [point.workload for point in plan.probes]
    only_for_readers = {"folder", "description", "shows"}
    text = [w.model_dump_json(exclude=only_for_readers, exclude_defaults=True) for w in workloads]
    text += [
        mechanism.model_dump_json(include={"launch", "proof", "lacks"}, exclude_defaults=True)
        for mechanism in plan.mechanisms
    ]
    return hashlib.sha256("".join(dict.fromkeys(text)).encode()).hexdigest()


def _mechanisms(
    plan: Plan, walls: Batch[Wall, str], cells: Sequence[AnyCell]
) -> list[MechanismInfo]:
    unverified = {cell.wall.name for cell in cells if not cell.verified}
    infos = [wall.info() for wall in walls.ready]
    for info, wall in zip(infos, walls.ready, strict=True):
        if plan.study.command and plan.study.directory:
            info.prefix = standalone_prefix(wall, plan.study.directory)
        info.verified = info.verified and info.name not in unverified
    # One that does not work is listed where its probes, all errors, have to be shown.
    shown = walls.skipped.keys() & plan.named if plan.probes else set()
    return infos + [info_of(mechanism) for mechanism in plan.mechanisms if mechanism.name in shown]


def _experiments(
    cells: Sequence[WantedCell], instruments: Sequence[Instrument]
) -> dict[str, ExperimentInfo]:
    added = {name: info for each in instruments for name, info in each.metrics().items()}
    return {
        experiment.name: ExperimentInfo(
            description=experiment.description,
            param_types=experiment.param_types,
            metrics={n: MetricInfo(**m.model_dump()) for n, m in experiment.metrics.items()}
            | added,
            shows=experiment.topics,
        )
        for experiment in {cell.experiment.name: cell.experiment for cell in cells}.values()
    }


def _sources(cells: Sequence[AnyCell]) -> list[Fact]:
    origins = {
        (cell.experiment.name, library.package.origin): None
        for cell in cells
        for library in cell.experiment.libraries.values()
        if library.package
    }
    return [Fact(name=f"Source of {name}", value=origin, command="") for name, origin in origins]


def _skipped_cells(
    cells: Sequence[WantedCell], reasons: Mapping[CellKey, str]
) -> Iterator[Skipped]:
    """An experiment that a mechanism skips whole, for one reason, is named once."""
    groups: dict[tuple[str, str], list[WantedCell]] = {}
    for cell in cells:
        groups.setdefault((cell.experiment.name, cell.wall.name), []).append(cell)
    for (experiment, mechanism), group in groups.items():
        whole = len({reasons.get(cell.key) for cell in group}) == 1
        for cell in group[:1] if whole else group:
            what = experiment if whole else cell.experiment.label(cell.params)
            if cell.key in reasons:
                yield Skipped(what=f"{what} under {mechanism}", reason=reasons[cell.key])


def _skipped_mechanisms(plan: Plan, walls: Batch[Wall, str]) -> Iterator[Skipped]:
    for mechanism in plan.mechanisms:
        if mechanism.name in walls.skipped:
            yield Skipped(what=mechanism.name, reason=walls.skipped[mechanism.name])


def _unavailable(plan: Plan, walls: Sequence[Wall]) -> Iterator[Skipped]:
    reason = "a known load did not show rightly from outside, so the figure is unavailable"
    for wall in walls:
        for source in wall.unavailable:
            if source == "cpu" or any(each.workload.measures(source) for each in plan.experiments):
                yield Skipped(what=f"{source} under {wall.name}", reason=reason)


def describe_run(
    builder: Builder,
    plan: Plan,
    profile: Profile,
    walls: Batch[Wall, str],
    wanted: Sequence[WantedCell],
    cells: Batch[AnyCell, CellKey],
    instruments: Sequence[Instrument],
) -> Manifest:
    study, host, link = plan.study, builder.target.host, builder.target.workspace.target
    probes = {point.workload.name: point.workload for point in plan.probes}
    return Manifest(
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        study=study.model_dump(mode="json", exclude_defaults=True),
        seed=study.seed or 0,
        quick=study.quick,
        target=link.address,
        labels=list(link.labels),
        notes=[*study.notes, *link.notes],
        margin=study.margin,
        access=profile.model_dump() | {"system": host.system_paths},
        versions={"compartbench": __version__, "python": platform.python_version()},
        host=host.identity,
        cores=host.all_cores,
        facts=[
            *host.facts,
            *(fact for each in instruments for fact in each.facts),
            *_sources(cells.ready),
        ],
        definitions=_definitions(plan),
        binaries=builder.all_hashes(),
        mechanisms=_mechanisms(plan, walls, cells.ready),
        experiments=_experiments(wanted, instruments),
        probes={name: ProbeInfo(**probe.model_dump()) for name, probe in probes.items()},
        known_probes=sorted(PROBES.built_in()),
        cells=[cell.planned() for cell in cells.ready],
        failures=list(cells.failures),
        skipped=[
            *_skipped_mechanisms(plan, walls),
            *_skipped_cells(wanted, cells.skipped),
            *_unavailable(plan, walls.ready),
        ],
        warnings=[
            *unknown_names(plan),
            *host.concerns(),
            *walls.cautions,
            *secrets_caution(study, profile, walls.ready),
            *(caution for each in instruments for caution in each.cautions),
            *cells.cautions,
        ],
    )
