"""Traces one trial of an experiment: a server under its load, or any other as a whole."""

import secrets
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace

from compartbench.batch import Batch
from compartbench.building.builder import Builder, Recipe
from compartbench.building.install import install
from compartbench.building.sources import on_target
from compartbench.confine.wall import Wall
from compartbench.errors import InputError, MeasurementError
from compartbench.measure.cells import prepare_cells, wanted_cells
from compartbench.measure.kinds import failure, kind_of
from compartbench.measure.model import AnyCell
from compartbench.mechanisms.model import Launch, Launcher, Mechanism
from compartbench.results.crossings import Trace
from compartbench.results.model import Caution, CellKey, Fact
from compartbench.runner.preparing import final_profile, open_for
from compartbench.study.defaults import DEFAULTS
from compartbench.study.options import Options
from compartbench.study.plan import Plan, make_plan
from compartbench.targets.address import target_at
from compartbench.targets.trial import Trial
from compartbench.tracing import tally, tracer
from compartbench.units import split_commas

TALLY = "bin/tally"


def _plan(experiment: str, params: Mapping[str, Sequence[str]], target: str | None) -> Plan:
    options = Options(
        mechanisms=[DEFAULTS.baseline],
        experiments=split_commas(experiment),
        params=params,
        target=target,
    )
    plan = make_plan(options.to_study())
    if len({point.workload.name for point in plan.experiments}) > 1:
        raise InputError("-e: a trace is of one experiment")
    for name, values in plan.study.params.items():
        if len(values) > 1:
            raise InputError(f"--param {name}: a trace takes one value for each parameter")
    # Of several defaults, the first.
    return replace(plan, experiments=plan.experiments[:1])


def _tracing_wall(builder: Builder, plan: Plan, arena: str) -> Wall:
    mechanism = Mechanism(
        name="trace",
        systems=["Linux"],
        launcher=Launcher(sources=tracer.SOURCES, flags=list(tracer.FLAGS)),
        launch=Launch(env=tracer.tracer_environment("{launcher}", arena)),
    )
    installed = install(builder, final_profile(builder, plan)[0], [mechanism], {})
    if installed.ready:
        build = [*shlex.split(builder.target.compiler), *tracer.tally_build(TALLY, on_target)]
        builder.make([Recipe(TALLY, [build], [tracer.TALLY_SOURCE])])
    if problem := installed.skipped.get(mechanism.name) or builder.problem(TALLY):
        raise MeasurementError(f"the tracer cannot run on {plan.study.target}: {problem}")
    return Wall(installed.ready[0])


def _prepare(builder: Builder, plan: Plan, wall: Wall) -> Batch[AnyCell, CellKey]:
    cells = prepare_cells(builder, plan.study, wanted_cells(plan.experiments, [wall], {}))
    if problems := [*cells.skipped.values(), *(record.detail for record in cells.failures)]:
        name = plan.experiments[0].workload.name
        raise MeasurementError(f"{name} cannot be traced: {problems[0]}")
    return cells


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
    experiment: str, params: Mapping[str, Sequence[str]], address: str | None
) -> tuple[Trace, list[Caution], Sequence[Fact]]:
    plan = _plan(experiment, params, address)
    with target_at(plan.study.target) as link, open_for(plan, link) as target:
        workspace, builder = target.workspace, Builder(target)

        def shell(script: str) -> str:
            return workspace.run_scripts([script])[0].stdout

        # The workspace cannot be listed, so only the traced processes learn this name.
        arena = f"{target.root}/counts-{secrets.token_hex(12)}"
        cells = _prepare(builder, plan, _tracing_wall(builder, plan, arena))
        (cell,) = cells.ready
        read = shlex.join([f"{target.root}/{TALLY}", "read", arena])
        kind = kind_of(cell.experiment, plan.study, builder)
        trial, load = kind.trial(cell, target.slot), kind.load_step()
        if load is not None:
            trial = _with_window(trial, load, read, target.root)

        (made,) = workspace.run_scripts([shlex.join([TALLY, "create", arena])])
        if made.failed_step:
            raise MeasurementError(f"cannot keep the counters: {made.failed_step.complaint}")
        (result,) = workspace.run([trial])
        if result.failed_step:
            record = failure(cell, result, kind.explain(cell, result))
        else:
            record = kind.judge(cell, result)
        if record.status != "ok":
            raise MeasurementError(f"{cell.label} failed: {record.detail}")

        scripts = (read, "true") if load is None else ("cat state/end", "cat state/begin")
        entries, before = (tally.parse_tally(shell(script)) for script in scripts)
        architecture = None if link.is_remote else target.host.arch
        subject = cell.experiment.label(cell.params)
        trace = tally.assemble(entries, before, shell, architecture, subject)
        trace.system_call_pairs = list(map(float, shell(f"{TALLY} cost").split()))

    if load is None:
        trace.cpu = tally.program_time(result.cpu, entries, before)
    elif record.iterations:
        trace.left_out = "the server's start and warm-up"
        trace.units, trace.unit = record.iterations, "request"
        cpu = record.values.get("cpu_per_request", 0) * record.iterations
        trace.cpu = tally.program_time(cpu, entries, before)
    return trace, [*target.host.concerns(), *cells.cautions, *record.warnings], target.host.facts
