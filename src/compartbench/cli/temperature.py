"""compartbench temperature"""

from pathlib import Path
from typing import Annotated

import typer

from compartbench.cli._logs import Ahead, Began, Out


def command(
    run: Annotated[Path, typer.Argument(help="A run made with --measure thermal.")],
    log: Annotated[Path, typer.Argument(help="The thermometer's CSV log.")],
    out: Out,
    column: Annotated[
        str | None, typer.Option(metavar="HEADING", help="Which temperature, if it has several.")
    ] = None,
    began: Began = None,
    ahead: Ahead = "0s",
) -> None:
    """Add temperatures to a run, from an outside thermometer's log."""
    from compartbench.results.run import open_run
    from compartbench.sensors.thermometer import add_thermometer_log

    covered, samples = add_thermometer_log(open_run(run), log, out, began, ahead, column)
    print(f"{covered} of {samples} samples have readings. See: compartbench report {out}")
