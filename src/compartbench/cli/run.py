from typing import Annotated

import typer

from compartbench.cli import _options as shared


def command(
    context: typer.Context,
    study: Annotated[str | None, typer.Argument(help="A name or a TOML file.")] = None,
    mechanisms: shared.Mechanisms = None,
    experiments: shared.Experiments = None,
    probes: shared.Probes = None,
    require: shared.Require = None,
    isolate: shared.Isolate = None,
    wrap: shared.Wrap = None,
    check: shared.Check = None,
    param: shared.Param = None,
    target: shared.Target = None,
    budget: Annotated[str | None, typer.Option(metavar="TIME", help="Such as 3m.")] = None,
    rounds: Annotated[int | None, typer.Option(metavar="N", help="A verdict needs 10.")] = None,
    schedule: Annotated[
        str | None,
        typer.Option(metavar="auto|turns|apart", help="Whether mechanisms take turns on one core."),
    ] = None,
    quick: Annotated[bool, typer.Option("--quick", help="Scale the study down.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the plan and stop.")] = False,
    out: shared.Out = None,
    resume: shared.Resume = False,
    input_: shared.Input = None,
    prepare: shared.Prepare = None,
    expect_exit: shared.ExpectExit = None,
    shell: shared.Shell = False,
    serve: shared.Serve = None,
    binary: shared.Binary = None,
    build: shared.Build = None,
    profile: shared.Profile = None,
    allow_read: shared.AllowRead = None,
    allow_write: shared.AllowWrite = None,
    allow_env: shared.AllowEnv = None,
    allow_network: shared.AllowNetwork = False,
    allow_crash_risk: shared.AllowCrashRisk = False,
    retry_crashed: Annotated[
        bool, typer.Option("--retry-crashed", help="Run again what the target crashed in.")
    ] = False,
    measure: shared.Measure = None,
    timeout: shared.Timeout = None,
    margin: Annotated[
        str | None, typer.Option(help="What counts as the same. Default: 2%.")
    ] = None,
    optimise: Annotated[
        str | None,
        typer.Option("--optimise", "-O", metavar="0|1|2|3|s", help="For the compiler. Default: 2."),
    ] = None,
    seed: Annotated[int | None, typer.Option(help="For the order within rounds.")] = None,
) -> None:
    """Measure a study, or your own command after `--`, and write a report."""
    from compartbench.cli._input import warn_of_ignored_input
    from compartbench.cli._parsing import options_of
    from compartbench.cli._running import carry_out, resumed_study
    from compartbench.runner.preview import preview
    from compartbench.study.plan import make_plan
    from compartbench.targets.address import target_at

    options = options_of(context)
    chosen = resumed_study(options, out) if resume else options.to_study()
    if dry_run:
        target_at(chosen.target)
        print(preview(make_plan(chosen)))
    else:
        warn_of_ignored_input(chosen)
        carry_out(chosen, out, resume)
