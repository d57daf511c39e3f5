"""compartbench energy"""

from pathlib import Path
from typing import Annotated

import typer

from compartbench.cli._logs import Ahead, Began, Out


def command(
    run: Annotated[Path, typer.Argument(help="A run made with --measure energy=meter.")],
    log: Annotated[Path, typer.Argument(help="The meter's CSV log.")],
    out: Out,
    began: Began = None,
    ahead: Ahead = "0s",
) -> None:
    """Add energy to a run, from an external power meter's log."""
    from compartbench.results.run import open_run
    from compartbench.sensors.energy import add_meter_log

    figures, samples = add_meter_log(open_run(run), log, out, began, ahead)
    print(f"{figures} of {samples} samples have their energy. See: compartbench report {out}")
