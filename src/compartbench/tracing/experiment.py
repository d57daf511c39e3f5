"""Traces one trial of an experiment: a server under its load, or any other as a whole."""

import secrets
import shlex
from collections.abc import Sequence
from dataclasses import replace

from compartbench.building.install import set_up
from compartbench.building.programs import Recipe, make
from compartbench.building.sources import on_target
from compartbench.errors import InputError, MeasurementError
from compartbench.measure.cells import make_cells, prepare_cells
from compartbench.measure.kinds import failure, kind_named
from compartbench.mechanisms.model import Launch, Launcher, Mechanism
from compartbench.results.crossings import Trace
from compartbench.results.model import Caution, point_label
from compartbench.runner.stages import open_site
from compartbench.study.options import Options
from compartbench.study.plan import Plan, make_plan
from compartbench.study.site import Cell, Site
from compartbench.targets.address import target_at
from compartbench.targets.trial import Trial
from compartbench.tracing import tally

TALLY = "bin/tally"


def _plan(experiment: str, params: Sequence[str], target: str | None) -> Plan:
    study = Options(mechanisms=["native"], experiments=[experiment], params=params, target=target)
    plan = make_plan(study.to_study())
    if len({point.workload.name for point in plan.experiments}) > 1:
        raise InputError("-e: a trace is of one experiment")
    for name, values in plan.study.params.items():
        if len(values) > 1:
            raise InputError(f"--param {name}: a trace takes one value for each parameter")
    # Of several defaults, the first.
    return replace(plan, experiments=plan.experiments[:1])


def _prepare(site: Site, plan: Plan, arena: str) -> Cell:
    mechanism = Mechanism(
        name="trace",
        systems=["Linux"],
        launcher=Launcher(sources=tally.SOURCES, flags=list(tally.FLAGS)),
        launch=Launch(env={"LD_PRELOAD": "{launcher}", "COMPARTBENCH_TRACE": arena}),
    )
    experiment = plan.experiments[0].workload
    kind_named(experiment.kind).grant(site, experiment)
    (setup,) = set_up(site, [mechanism], {})
    source = tally.FOLDER / "tally.c"
    build = [*shlex.split(site.compiler), "-O1", "-o", TALLY, on_target(source)]
    if not setup.problem:
        make(site, [Recipe(TALLY, [build], [source])])
    if problem := setup.problem or site.built[TALLY]:
        raise MeasurementError(f"the tracer cannot run on {site.study.target}: {problem}")
    (cell,) = make_cells(site, plan, [setup], {})
    prepare_cells(site, [cell])
    if problem := cell.skip or (cell.failure.detail if cell.failure else None):
        raise MeasurementError(f"{experiment.name} cannot be traced: {problem}")
    return cell


def _with_window(trial: Trial, index: int, read: str, root: str) -> Trial:
    """Has the counts noted as the measured load begins and ends."""
    hooks = {
        f"COMPARTBENCH_AT_{moment.upper()}": f"{read} > {shlex.quote(root)}/state/{moment}"
        for moment in ("begin", "end")
    }
    steps = list(trial.steps)
    steps[index] = replace(steps[index], environment={**steps[index].environment, **hooks})
    return replace(trial, steps=steps)


def trace_experiment(
    experiment: str, params: Sequence[str], target: str | None
) -> tuple[Trace, list[Caution]]:
    plan = _plan(experiment, params, target)
    with target_at(plan.study.target) as place, open_site(plan.study, plan.access, place) as site:

        def shell(script: str) -> str:
            return site.workspace.run_scripts([script])[0].stdout

        # The workspace cannot be listed, so only the traced processes learn this name.
        arena = f"{site.root}/counts-{secrets.token_hex(12)}"
        cell = _prepare(site, plan, arena)
        read = shlex.join([f"{site.root}/{TALLY}", "read", arena])
        kind = kind_named(cell.experiment.kind)
        trial, load = kind.trial(site, cell), cell.kept.get("load_step")
        if load is not None:
            trial = _with_window(trial, load, read, site.root)
        (made,) = site.workspace.run_scripts([shlex.join([TALLY, "create", arena])])
        if made.failed_step:
            raise MeasurementError(f"cannot keep the counters: {made.failed_step.complaint}")
        (result,) = site.workspace.run([trial])
        if result.failed_step:
            record = failure(cell, result, kind.explain(cell, result))
        else:
            record = kind.judge(site, cell, result)
        if record.status != "ok":
            raise MeasurementError(f"{cell.label} failed: {record.detail}")
        scripts = (read, "true") if load is None else ("cat state/end", "cat state/begin")
        entries, before = (tally.parse_tally(shell(script)) for script in scripts)
        architecture = None if place.is_remote else site.host.arch
        subject = point_label(cell.experiment.name, cell.params)
        trace = tally.assemble(entries, before, shell, architecture, subject)
        trace.system_call_pairs = list(map(float, shell(f"{TALLY} cost").split()))
    if load is None:
        trace.cpu = tally.program_time(result.cpu, entries, before)
    elif record.iterations:
        trace.left_out = "the server's start and warm-up"
        trace.units, trace.unit = record.iterations, "request"
        cpu = record.values.get("cpu_per_request", 0) * record.iterations
        trace.cpu = tally.program_time(cpu, entries, before)
    return trace, [*site.cautions, *record.warnings]
