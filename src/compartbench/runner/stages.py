"""Runs a study, from its plan to its run folder."""

import secrets
import time
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from compartbench.batch import Batch
from compartbench.building.builder import Builder
from compartbench.confine.wall import Wall
from compartbench.errors import MeasurementError
from compartbench.measure.cells import prepare_cells, wanted_cells
from compartbench.measure.choosing import choose_schedules
from compartbench.measure.instruments import Instrument, KindOf, instrument_named
from compartbench.measure.kinds import kind_of
from compartbench.measure.ledger import Ledger
from compartbench.measure.progress import Progress
from compartbench.measure.rounds import run_rounds
from compartbench.measure.schedule import Schedule
from compartbench.probing.attempts import prepare_attempts, walls_to_probe
from compartbench.probing.model import Attempt
from compartbench.probing.surface.trying import find_surfaces
from compartbench.probing.trials import run_attempts
from compartbench.results.folder import PROBES, SAMPLES, RunWriter, read_lines, read_manifest
from compartbench.results.model import Manifest, ProbeResult, Skipped
from compartbench.results.run import Run
from compartbench.results.surface import SURFACE, surfaces_in
from compartbench.runner import resume
from compartbench.runner.manifest import describe_run
from compartbench.runner.preparing import final_profile, open_for, raise_walls
from compartbench.runner.recovery import run_with_reconnects
from compartbench.study.model import Study
from compartbench.study.plan import Plan, make_plan
from compartbench.targets.address import target_at
from compartbench.targets.base import Target
from compartbench.targets.opened import OpenTarget


def _probe(target: OpenTarget, plan: Plan, attempts: Sequence[Attempt], writer: RunWriter) -> None:
    done = list(read_lines(writer.folder / PROBES, ProbeResult))
    for result in run_attempts(target, plan.study, attempts, done):
        writer.append(PROBES, result)


def _survey(builder: Builder, plan: Plan, walls: Sequence[Wall], writer: RunWriter) -> None:
    """Finds the kernel's surface, in a run whose probes have programs of their own."""
    if not plan.probes or plan.study.marker is not None:
        return
    done = {each.mechanism for each in surfaces_in(writer.folder)}
    wanted = [wall for wall in walls_to_probe(plan, walls) if wall.name not in done]
    for surface in find_surfaces(builder, wanted, plan.study.timeout):
        writer.append(SURFACE, surface)


def _enter_optional(stack: ExitStack, target: OpenTarget, study: Study) -> Batch[Instrument, str]:
    ready, skipped = [], {}
    for name, setting in study.optional_measure.items():
        try:
            ready.append(stack.enter_context(instrument_named(name)(target, setting)))
        except MeasurementError as error:
            skipped[f"--measure {name}"] = str(error)
    return Batch(ready, skipped)


def _count(
    instruments: Sequence[Instrument], kinds: KindOf, manifest: Manifest, progress: Progress
) -> None:
    planned = {cell.key: cell for cell in manifest.cells}
    for instrument in instruments:
        counted = instrument.before_rounds(progress, kinds)
        for key, counts in counted.ready:
            if key in planned:
                planned[key].counts |= counts
        manifest.warnings += counted.cautions


def _run(
    plan: Plan,
    link: Target,
    writer: RunWriter,
    repeat: str,
    progress: Progress,
    stored: Manifest | None,
) -> Manifest:
    study, began = plan.study, time.monotonic()
    measures = [(instrument_named(name), setting) for name, setting in study.measure.items()]
    progress.stage(f"Preparing {study.target}")
    with open_for(plan, link) as target, ExitStack() as stack:
        if stored:
            resume.check_same_host(stored, target.host.identity)
        plan, builder = plan.on(target.host.system), Builder(target)
        profile, facts = final_profile(builder, plan)

        progress.stage("Proving the mechanisms")
        walls = raise_walls(builder, plan, profile)
        instruments = [stack.enter_context(make(target, setting)) for make, setting in measures]
        optional = _enter_optional(stack, target, study)
        instruments += optional.ready

        progress.stage("Building and calibrating")
        factors = {name: levels for each in instruments for name, levels in each.factors().items()}
        metered_time = max((each.least_sample_time for each in instruments), default=0)
        wanted = wanted_cells(plan.experiments, walls.ready, factors, instruments)
        planned = stored.cells if stored else ()
        cells = prepare_cells(builder, study, wanted, planned, metered_time)
        cells = cells.then(lambda ready: choose_schedules(builder, study, ready, planned))
        attempts = prepare_attempts(builder, plan, walls)

        manifest = describe_run(builder, plan, profile, walls, wanted, cells, instruments)
        manifest.repeat = repeat
        manifest.facts += facts
        manifest.skipped += [Skipped(what=n, reason=why) for n, why in optional.skipped.items()]
        manifest.warnings += attempts.cautions
        manifest = resume.continued(stored, manifest) if stored else manifest
        writer.write_manifest(manifest)
        try:
            progress.stage("Probing")
            _probe(target, plan, [a for a in attempts.ready if not a.risks_a_crash], writer)
            _survey(builder, plan, walls.ready, writer)
            schedule = Schedule(builder, study, cells.ready, instruments)
            # Only a run that got past this point has its set-up time.
            if not manifest.setup_seconds:
                kinds = partial(kind_of, study=study, builder=builder)
                _count(instruments, kinds, manifest, progress)
                manifest.setup_seconds = time.monotonic() - began
                writer.write_manifest(manifest)

            progress.stage("Measuring")
            ledger = Ledger(study, schedule, manifest, writer, progress)
            run_rounds(target, ledger)
            _probe(target, plan, [a for a in attempts.ready if a.risks_a_crash], writer)
        except KeyboardInterrupt:
            manifest.stopped = "interrupted"
            writer.write_manifest(manifest)
            raise

        manifest.stopped, run = ledger.stopped, Run(writer.folder, manifest)
        manifest.lines = {SAMPLES: sum(1 for _ in run.rounds()), PROBES: len(run.probes())}
        writer.write_manifest(manifest)
        return manifest


def run_study(
    study: Study,
    folder: Path,
    *,
    resuming: bool = False,
    repeat: str = "",
    progress: Progress | None = None,
) -> Run:
    """Measures `study` into `folder`. `repeat` is the command line to show in reports."""
    stored = read_manifest(folder) if resuming else None
    if stored:
        resume.check_same_study(resume.stored_study(stored, folder), study)
        study = study.changed(seed=stored.seed)
    elif study.seed is None:
        study = study.changed(seed=secrets.randbelow(10**9))
    if not study.rounds and not study.budget:
        study = study.changed(budget="3m")
    plan = resume.as_begun(make_plan(study), stored) if stored else make_plan(study)
    progress, target = progress or Progress(), target_at(study.target)
    if study.target != "local":
        progress.stage(f"Waiting for {study.target}")
    with RunWriter(folder, resume=resuming) as writer, target:
        work = partial(_run, plan, target, writer, repeat, progress)
        return Run(folder, run_with_reconnects(target, writer, progress, work, study.retry_crashed))
