"""The options of `advisories` and `port-effort`."""

from pathlib import Path
from typing import Annotated

import typer

Format = Annotated[
    str | None,
    typer.Option(metavar="text|json|csv|md|html|tex", help="Default: as -o ends, or else text."),
]
Output = Annotated[Path | None, typer.Option("-o", "--output", metavar="PATH")]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="Store it, for `report` to join.")]
