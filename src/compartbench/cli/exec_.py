"""`compartbench exec`."""

import os
import resource
import signal
import sys
from typing import Annotated

import typer

from compartbench.cli import _options as shared


def _die_of(number: int) -> None:
    """So that our caller sees what ended the command."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if number != signal.SIGKILL:
        signal.signal(number, signal.SIG_DFL)
    os.kill(os.getpid(), number)


def command(
    context: typer.Context,
    mechanism: Annotated[
        str,
        typer.Option(
            "-m", "--mechanism", "--mechanisms", metavar="M", help="A name, a file or a stack."
        ),
    ],
    profile: shared.Profile = None,
    isolate: shared.Isolate = None,
    allow_read: shared.AllowRead = None,
    allow_write: shared.AllowWrite = None,
    allow_env: shared.AllowEnv = None,
    allow_network: shared.AllowNetwork = False,
    param: shared.Param = None,
    wrap: shared.Wrap = None,
    check: shared.Check = None,
    binary: shared.Binary = None,
    build: shared.Build = None,
    shell: Annotated[bool, typer.Option("--shell", help="Give the command to /bin/sh.")] = False,
) -> None:
    """Run the command after `--` once, confined as `run` confines it.

    Its input, output, signals and exit status pass through.
    """
    from compartbench.cli._parsing import options_of
    from compartbench.errors import InputError
    from compartbench.runner.once import run_once
    from compartbench.terminal_text import harmless

    if not context.obj:
        raise InputError("give the command after --, as in: compartbench exec -m landlock -- ls")
    options = options_of(context, mechanisms=[mechanism])
    status = run_once(
        options.to_study(),
        lambda each: print(harmless(f"compartbench: {each.message}"), file=sys.stderr),
    )
    if status < 0:
        _die_of(-status)
    raise typer.Exit(status if status >= 0 else 128 - status)
