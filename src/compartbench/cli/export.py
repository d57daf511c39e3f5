"""`compartbench export`."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer


def command(
    context: typer.Context,
    profile: Annotated[Path, typer.Argument(metavar="PROFILE", help="A file that `learn` wrote.")],
    format: Annotated[
        str, typer.Option("--as", metavar="FORMAT", help="bwrap, seccomp-json, oci or systemd.")
    ],
    output: Annotated[
        Path | None, typer.Option("-o", "--output", metavar="PATH", help="Default: print it.")
    ] = None,
) -> None:
    """Write a profile in another tool's format, and list what that cannot express.

    Run it in the folder where the command starts. A command after `--` replaces the profile's.
    """
    from compartbench.access.exporting import export
    from compartbench.errors import InputError
    from compartbench.report.console import console_for, print_message
    from compartbench.whole_files import write_whole

    exported = export(profile, format, context.obj)
    if not output:
        sys.stdout.buffer.write(os.fsencode(exported.text))
    else:
        if output.is_dir() and exported.name_in_folder:
            output /= exported.name_in_folder
        if output.exists() and output.samefile(profile):
            raise InputError(f"-o {output} would overwrite the profile")
        write_whole(output, os.fsencode(exported.text), executable=exported.is_program)
    console = console_for(errors=True)
    print_message(console, f"What {format} cannot express:")
    for each in exported.lost:
        print_message(console, f"  - {each}")
