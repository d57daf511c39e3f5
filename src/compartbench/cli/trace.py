"""`compartbench trace`."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer


def command(
    context: typer.Context,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to make.")],
    experiment: Annotated[
        str | None,
        typer.Option(
            "--experiment", "-e", metavar="E", help="Trace this experiment, in place of a command."
        ),
    ] = None,
    param: Annotated[
        list[str] | None, typer.Option(metavar="KEY=V,..", help="The experiment's parameters.")
    ] = None,
    target: Annotated[
        str | None, typer.Option(metavar="T", help="Where the experiment runs.")
    ] = None,
    skip: Annotated[
        str | None,
        typer.Option(
            metavar="loading|DURATION",
            help="Leave start-up out: the libraries' constructors, or the first seconds. "
            "SIGUSR1 leaves out all that came before it.",
        ),
    ] = None,
    stop_after: Annotated[
        str | None, typer.Option(metavar="DURATION", help="End the command with SIGTERM.")
    ] = None,
    per: Annotated[
        str | None,
        typer.Option(metavar="N[:UNIT]", help="The work that was done, such as 1000:request."),
    ] = None,
    isolate: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE,..", help="Count bytes by these descriptions too."),
    ] = None,
) -> None:
    """Count the calls between the libraries of an experiment, or of the command after --."""
    from compartbench.cli._parsing import parse_names, parse_params
    from compartbench.report.trace_summary import print_trace
    from compartbench.tracing.request import TraceRequest, make_trace

    request = TraceRequest(
        context.obj,
        experiment,
        parse_params(param or []),
        target,
        skip,
        stop_after,
        per,
        parse_names(isolate or []),
    )
    trace, status = make_trace(request, out, shlex.join(["compartbench", *sys.argv[1:]]))
    print_trace(trace)
    print(f"The trace is in {out}", file=sys.stderr)
    raise typer.Exit(status or int(trace.saw_nothing))
