from pathlib import Path
from typing import Annotated

import typer

from compartbench.cli import _options as shared
from compartbench.errors import InputError, MeasurementError, unknown
from compartbench.units import parse_share


def _share(option: str, text: str) -> float:
    try:
        return parse_share(text)
    except ValueError as error:
        raise InputError(f"{option}: {error}") from None


def command(
    old: Annotated[Path, typer.Argument(metavar="OLD", help="The run to hold to.")],
    new: Annotated[Path, typer.Argument(metavar="NEW", help="The run to judge.")],
    fail_over: Annotated[
        str, typer.Option(metavar="SHARE", help="How much a ratio to the baseline may grow.")
    ] = "5%",
    max_overhead: Annotated[
        str | None,
        typer.Option(metavar="SHARE", help="How much slower than its baseline NEW may be."),
    ] = None,
    require: shared.Require = None,
    strict: Annotated[
        bool, typer.Option("--strict", help="Also fail on what is too noisy to decide.")
    ] = False,
    format: Annotated[str, typer.Option(metavar="text|json")] = "text",
) -> None:
    """Fail if an overhead or the profile has grown, or a wall has weakened or gone."""
    import json

    from compartbench.analysis.gate import compare, matching_runs
    from compartbench.analysis.summary import analyse
    from compartbench.cli._parsing import parse_names
    from compartbench.report.console import print_blocks
    from compartbench.report.gate import blocks, failures, record
    from compartbench.results.run import open_run

    if format.lower() not in ("text", "json"):
        raise InputError(unknown("format", format, ("text", "json")))
    limit, required = _share("--fail-over", fail_over), parse_names(require or ())
    most = None if max_overhead is None else _share("--max-overhead", max_overhead)
    gates = []
    for before, after in matching_runs(open_run(old), open_run(new)):
        runs = analyse(before), analyse(after, require=required)
        gate = compare(*runs, limit, strict=strict, required=bool(required), max_overhead=most)
        gates.append(gate)
    if format.lower() == "json":
        print(json.dumps(record(*gates), indent=1))
    else:
        print_blocks(block for gate in gates for block in blocks(gate))
    if found := failures(gates):
        raise MeasurementError("; ".join(found))
