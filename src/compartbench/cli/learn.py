"""`compartbench learn`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from compartbench.cli import _options as shared


def command(
    context: typer.Context,
    out: Annotated[
        Path, typer.Option("-o", "--out", metavar="FILE", help="The profile to write, or add to.")
    ],
    mechanism: Annotated[
        str | None,
        typer.Option(
            "-m", "--mechanism", "--mechanisms", metavar="M", help="What to verify it under."
        ),
    ] = None,
    input_: shared.Input = None,
    prepare: shared.Prepare = None,
    expect_exit: shared.ExpectExit = None,
    shell: shared.Shell = False,
    serve: shared.Serve = None,
    param: shared.Param = None,
    allow_read: shared.AllowRead = None,
    allow_write: shared.AllowWrite = None,
    allow_env: shared.AllowEnv = None,
    allow_network: shared.AllowNetwork = False,
    timeout: shared.Timeout = None,
) -> None:
    """Write the least profile under which the command after `--` does the same work.

    The command runs at least twice, the first time with no sandbox.
    """
    from compartbench.cli._input import warn_of_ignored_input
    from compartbench.cli._parsing import options_of
    from compartbench.errors import InputError, MeasurementError
    from compartbench.learning.learn import learn
    from compartbench.report.console import print_blocks
    from compartbench.report.learned import blocks
    from compartbench.study.defaults import DEFAULTS

    if not context.obj:
        raise InputError("give the command after --, as in: compartbench learn -o ls.toml -- ls")
    study = options_of(context, mechanisms=[mechanism or DEFAULTS.verifier]).to_study()
    warn_of_ignored_input(study)
    learned = learn(study, out, lambda text: print(text, file=sys.stderr, flush=True))
    print_blocks(blocks(learned, out))
    if learned.problem:
        raise MeasurementError(f"{out} is written, but not verified: {learned.problem}")
