"""compartbench energy"""

from pathlib import Path
from typing import Annotated

import typer


def command(
    run: Annotated[Path, typer.Argument(help="A run made with --measure energy=meter.")],
    log: Annotated[Path, typer.Argument(help="The meter's CSV log.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder for the run with energy.")],
    began: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="When the log's first reading was taken, by this clock."),
    ] = None,
    ahead: Annotated[
        str,
        typer.Option(metavar="DURATION", help="How far the log's clock was ahead; -2s is behind."),
    ] = "0s",
) -> None:
    """Add energy to a run, from an external power meter's log."""
    from compartbench.results.run import open_run
    from compartbench.sensors.energy import add_meter_log

    figures, samples = add_meter_log(open_run(run), log, out, began, ahead)
    print(f"{figures} of {samples} samples have their energy. See: compartbench report {out}")
