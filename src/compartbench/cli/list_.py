from typing import Annotated

import typer


def command(
    kind: Annotated[
        str | None,
        typer.Argument(help="Only mechanisms, experiments, probes, studies or instruments."),
    ] = None,
    verbose: Annotated[
        bool, typer.Option("--verbose", "-v", help="Describe the mechanisms of other systems too.")
    ] = False,
) -> None:
    """Show the built-in mechanisms, experiments, probes and studies."""
    from compartbench.errors import InputError, unknown
    from compartbench.report.catalogue import KINDS, catalogue
    from compartbench.report.console import print_blocks

    if kind and kind.lower() not in KINDS:
        raise InputError(unknown("list", kind, KINDS))
    for each in [kind.lower()] if kind else KINDS:
        print_blocks(catalogue(each, verbose))
