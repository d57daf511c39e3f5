"""The options of the commands that add an outside sensor's log to a run."""

from pathlib import Path
from typing import Annotated

import typer

Out = Annotated[Path, typer.Option(metavar="DIR", help="A new folder for the run with the log.")]
Began = Annotated[
    str | None,
    typer.Option(metavar="TIME", help="When the log's first reading was taken, by this clock."),
]
Ahead = Annotated[
    str, typer.Option(metavar="DURATION", help="How far the log's clock was ahead; -2s is behind.")
]
