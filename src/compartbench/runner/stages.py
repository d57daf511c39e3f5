"""Runs a study from its plan to its run folder."""

import os
import secrets
import shlex
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from compartbench.building.install import mirror, set_up
from compartbench.confine.proving import check_accounting, prove
from compartbench.confine.user_program import allow_command
from compartbench.errors import InputError, MeasurementError
from compartbench.measure.cells import make_cells, prepare_cells
from compartbench.measure.instruments import instrument_named
from compartbench.measure.instruments._counting import Counting
from compartbench.measure.kinds import kind_named
from compartbench.measure.progress import Progress
from compartbench.measure.rounds import measure
from compartbench.measure.schedule import Schedule
from compartbench.probing.attempts import build_probes, run_probes
from compartbench.results.folder import PROBES, SAMPLES, RunWriter, read_manifest
from compartbench.results.model import Manifest
from compartbench.results.run import Run
from compartbench.runner import resume
from compartbench.runner.manifest import describe_run
from compartbench.runner.recovery import run_with_reconnects
from compartbench.study.model import Access, Study
from compartbench.study.plan import Plan, make_plan
from compartbench.study.site import Setup, Site
from compartbench.targets.address import target_at
from compartbench.targets.base import Target
from compartbench.targets.host import survey
from compartbench.targets.workspace import Workspace


@contextmanager
def open_site(study: Study, access: Access, target: Target) -> Iterator[Site]:
    usual = "cc" if target.is_remote else os.environ.get("CC") or "cc"
    granted = [*access.read, *access.write]
    if study.directory and study.directory != "/" and not target.is_remote:
        granted.append(study.directory)
    compiler = study.compiler or target.cross_compiler or usual
    with Workspace(target, compiler, granted) as workspace:
        check = 'for p; do case $p in /*) [ -e "$p" ] && continue;; esac; echo "$p"; done'
        if paths := shlex.join([*access.read, *access.write]):
            for path in workspace.run_scripts([f"set -- {paths}; {check}"])[0].stdout.splitlines():
                raise InputError(
                    f"access: {path} is not the absolute path of something on the target"
                )
        host = survey(workspace, compiler)
        compiler = " ".join([compiler, *host.unprotected_flags])
        yield Site(study, workspace, host, compiler, access, cautions=host.concerns())


def _arm(site: Site, plan: Plan) -> list[Setup]:
    """All mechanisms, with the baseline first: the first one that works here."""
    own = [mechanism for mechanism in plan.mechanisms if not mechanism.mirrors_baseline]
    setups = set_up(site, own, plan.settings)
    prove(site, setups)
    usable = [setup for setup in setups if not setup.problem]
    if plan.experiments and (not usable or (setups[0].problem and setups[0].name in plan.named)):
        raise MeasurementError(f"the baseline '{setups[0].name}' cannot run: {setups[0].problem}")
    for setup in usable:
        if not setup.info.verified:
            message = f"{setup.name} is unverified: nothing shows that it isolates anything."
            site.warn("unverified", f"{message} Give it a check: --check '{setup.name}=COMMAND'.")
    if not plan.experiments:
        return setups
    sources = {metric.source for p in plan.experiments for metric in p.workload.metrics.values()}
    if sources & {"cpu", "peak_rss"}:
        check_accounting(site, usable)
    controls = [mirror(usable[0], each) for each in plan.mechanisms if each.mirrors_baseline]
    return [usable[0], *controls, *(setup for setup in setups if setup is not usable[0])]


def _go_on(stored: Manifest, fresh: Manifest) -> Manifest:
    resume.check_same_work(stored, fresh)
    changes = {"study": fresh.study, "attempts": stored.attempts + 1, "stopped": None}
    limits = {key: fresh.study.get(key) for key in ("rounds", "budget")}
    if stored.repeat and limits != {key: stored.study.get(key) for key in limits}:
        later = " ".join(f"--{key} {value:g}" for key, value in limits.items() if value)
        changes["repeat"] = f"{stored.repeat}\n# It was then resumed with {later}"
    return stored.model_copy(update=changes)


def _run(
    plan: Plan,
    target: Target,
    writer: RunWriter,
    repeat: str,
    progress: Progress,
    stored: Manifest | None,
) -> Manifest:
    study, began = plan.study, time.monotonic()
    wanted = [(instrument_named(name), setting) for name, setting in study.measure.items()]
    progress.stage(f"Preparing {study.target}")
    with open_site(study, plan.access, target) as site, ExitStack() as stack:
        if stored:
            resume.check_same_host(stored, site.host.identity)
        if study.marker is not None:
            allow_command(site)
        for experiment in {p.workload.name: p.workload for p in plan.experiments}.values():
            kind_named(experiment.kind).grant(site, experiment)
        progress.stage("Proving the mechanisms")
        setups = _arm(site, plan)
        instruments = [stack.enter_context(make(site, setting)) for make, setting in wanted]
        factors = {name: levels for each in instruments for name, levels in each.factors().items()}
        progress.stage("Building and calibrating")
        cells = make_cells(site, plan, [setup for setup in setups if not setup.problem], factors)
        prepare_cells(site, cells, stored.cells if stored else ())
        attempts = build_probes(site, plan, setups)
        manifest = describe_run(site, plan, setups, cells, instruments, repeat)
        manifest = _go_on(stored, manifest) if stored else manifest
        writer.write_manifest(manifest)
        try:
            progress.stage("Probing")
            run_probes(site, [each for each in attempts if not each.risks_a_crash], writer)
            ready = [cell for cell in cells if not cell.skip and not cell.failure]
            schedule = Schedule(site, ready, manifest.seed, instruments)
            # Only a run that got past this point has its set-up time.
            if not manifest.setup_seconds:
                for counter in (each for each in instruments if isinstance(each, Counting)):
                    progress.stage("Counting")
                    counter.count(manifest)
                manifest.setup_seconds = time.monotonic() - began
                writer.write_manifest(manifest)
            progress.stage("Measuring")
            stopped = measure(site, schedule, manifest, writer, progress)
            run_probes(site, [each for each in attempts if each.risks_a_crash], writer)
        except KeyboardInterrupt:
            manifest.stopped = "interrupted"
            writer.write_manifest(manifest)
            raise
        for instrument in instruments:
            instrument.finish(manifest)
        manifest.stopped, run = stopped, Run(writer.folder, manifest)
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
    plan = make_plan(study)
    progress, target = progress or Progress(), target_at(study.target)
    if study.target != "local":
        progress.stage(f"Waiting for {study.target}")
    with RunWriter(folder, resume=resuming) as writer, target:
        work = partial(_run, plan, target, writer, repeat, progress)
        return Run(folder, run_with_reconnects(target, writer, progress, work, study.retry_crashed))


def shortfalls(run: Run, named: Sequence[str]) -> list[str]:
    """What makes a finished run a failure."""
    failed, sampled = len(run.manifest.failures), set()
    for each in run.rounds():
        failed += sum(record.status != "ok" for record in each.records)
        sampled |= {record.mechanism for record in each.records if record.status == "ok"}
    probes = run.probes()
    errors = sum(probe.outcome == "error" for probe in probes)
    if not run.manifest.experiments:
        sampled = {p.mechanism for p in probes if p.outcome != "error"}
    problems = [f"{name} was asked for, and ran nothing" for name in named if name not in sampled]
    problems += [f"{failed} of the trials failed"] if failed else []
    return problems + ([f"{errors} of the probes ended in an error"] if errors else [])
