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
    print(*answer.explanation, sep="\n", file=sys.stdout if check else sys.stderr, flush=True)
    if answer.failures:
        raise MeasurementError("\n".join(answer.failures))
