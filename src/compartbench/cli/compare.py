from pathlib import Path
from typing import Annotated

import typer


def command(
    old: Annotated[Path, typer.Argument(metavar="OLD", help="The run to hold to.")],
    new: Annotated[Path, typer.Argument(metavar="NEW", help="The run to judge.")],
    fail_over: Annotated[
        str, typer.Option(metavar="SHARE", help="How much a ratio to the baseline may grow.")
    ] = "5%",
    format: Annotated[str, typer.Option(metavar="text|json")] = "text",
) -> None:
    """Fail if an overhead has grown, or a probe is no longer contained."""
    import json

    from compartbench.analysis.gate import compare
    from compartbench.analysis.summary import analyse
    from compartbench.errors import InputError, MeasurementError, unknown
    from compartbench.report.console import print_blocks
    from compartbench.report.gate import blocks, record
    from compartbench.results.run import open_run
    from compartbench.units import parse_share

    if format.lower() not in ("text", "json"):
        raise InputError(unknown("format", format, ("text", "json")))
    try:
        limit = parse_share(fail_over)
    except ValueError as error:
        raise InputError(f"--fail-over: {error}") from None
    gate = compare(analyse(open_run(old)), analyse(open_run(new)), limit)
    if format.lower() == "json":
        print(json.dumps(record(gate), indent=1))
    else:
        print_blocks(blocks(gate))
    if gate.failures:
        raise MeasurementError("; ".join(gate.failures))
