"""compartbench mark-optee"""

from pathlib import Path
from typing import Annotated

import typer


def command(
    source: Annotated[Path, typer.Argument(help="The optee_os source that a board is built from.")],
) -> None:
    """Put marks into OP-TEE's source, which time the steps inside secure storage."""
    from compartbench.targets.optee.marking import STORAGE_SOURCE, add_marks

    add_marks(source)
    print(f"Marked {source / STORAGE_SOURCE}.\nNow build OP-TEE, and install it on the board.")
