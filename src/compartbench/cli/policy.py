"""`compartbench policy`."""

import sys
from pathlib import Path
from typing import Annotated

import typer


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A trace.")],
    isolate: Annotated[
        list[str] | None, typer.Option(metavar="LIB", help="Keep a library alone.")
    ] = None,
    apart: Annotated[
        list[str] | None,
        typer.Option(metavar="LIB,LIB", help="Keep libraries in different compartments."),
    ] = None,
    max_overhead: Annotated[
        str | None,
        typer.Option(metavar="5%", help="Merge compartments until the prediction is within this."),
    ] = None,
    check: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Validate and score this policy, and propose none."),
    ] = None,
    cost: Annotated[
        str | None,
        typer.Option(
            metavar="TIME|LOW..HIGH|RUN[:MECHANISM]",
            help="Of one crossing: by hand, or from a run of the call experiment. "
            "By default, that of two system calls where the trace was made.",
        ),
    ] = None,
    time: Annotated[
        str | None,
        typer.Option(
            metavar="DURATION",
            help="The CPU time without compartments, for each unit of work if the trace has "
            "units. By default, the traced time.",
        ),
    ] = None,
    target: Annotated[
        str | None,
        typer.Option(metavar="ssh://HOST|SYSROOT", help="Use this CheriBSD's library names."),
    ] = None,
) -> None:
    """Propose a CheriBSD compartment policy for a trace, and predict its cost."""
    from compartbench.errors import MeasurementError
    from compartbench.policy import advice
    from compartbench.report.console import console_for, print_message, print_table
    from compartbench.report.document import Table

    question = advice.ask(
        folder,
        isolate=isolate or [],
        apart=apart or [],
        cost=cost,
        time=time,
        most_overhead=max_overhead,
        target=target,
    )
    answer = advice.check(question, check) if check else advice.advise(question)
    sys.stdout.buffer.write(answer.policy.encode())
    sys.stdout.flush()
    console = console_for(errors=not check)
    for part in answer.explanation:
        if isinstance(part, advice.Scores):
            figures = range(1, len(part.columns))
            print_table(console, Table("", part.columns, part.rows, numeric=figures))
        else:
            print_message(console, part)
    if answer.failures:
        raise MeasurementError("\n".join(answer.failures))
