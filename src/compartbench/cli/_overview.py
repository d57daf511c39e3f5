"""What comes before a command's name."""

from typing import Annotated

import typer

from compartbench.version import __version__


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"compartbench {__version__}")
        raise typer.Exit


def overview(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """Measure what an isolation mechanism costs, and what it really stops."""
