"""The command line. Each public module here is one command, and imports its work when run."""

import importlib
import os
import pkgutil
import re
import signal
import sys
from typing import TYPE_CHECKING

from compartbench.environment import ONE_BLAS_THREAD
from compartbench.errors import CompartbenchError
from compartbench.terminal_text import harmless, spell_out_what_cannot_be_shown

if TYPE_CHECKING:
    import typer

INTERRUPTED = 130


def _application() -> "typer.Typer":
    # Not sooner, since Ctrl-C during a slow import would give a traceback.
    import typer

    from compartbench.cli._overview import overview

    app = typer.Typer(
        callback=overview,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for module in pkgutil.iter_modules(__path__):
        if not module.name.startswith("_"):
            name = module.name.rstrip("_").replace("_", "-")
            command = importlib.import_module(f"{__name__}.{module.name}").command
            # A summary that is given is wrapped, where one that is derived would be cut off.
            summary = " ".join((command.__doc__ or "").partition("\n\n")[0].split())
            app.command(name, short_help=summary)(command)
    return app


def _only_run_has(message: str, command: str) -> list[str]:
    """Other commands share `run`'s stages, whose advice may name options that they lack."""
    from typer.main import get_group

    named = dict.fromkeys(re.findall(r"--[a-z-]+", message.partition("compartbench run ")[0]))
    commands = get_group(_application()).commands if named else {}
    options = {
        name: {flag for param in each.params for flag in param.opts}
        for name, each in commands.items()
    }
    return [flag for flag in named if flag in options["run"] - options[command]]


def main() -> None:
    arguments = sys.argv[1:]
    spell_out_what_cannot_be_shown()
    # The user's own command reaches ours untouched, as the context's `obj`.
    end = arguments.index("--") if "--" in arguments else len(arguments)
    for ending in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(ending) == signal.SIG_DFL:
            signal.signal(ending, signal.default_int_handler)
    # Idle BLAS threads spin, which would disturb the measurements.
    os.environ.setdefault(*ONE_BLAS_THREAD)
    try:
        _application()(arguments[:end], prog_name="compartbench", obj=arguments[end + 1 :])
    except CompartbenchError as error:
        print(harmless(f"compartbench: {error}"), file=sys.stderr)
        if lacking := _only_run_has(str(error), arguments[0]):
            where = f"`compartbench run` has {' and '.join(lacking)}; {arguments[0]} does not."
            print(where, file=sys.stderr)
        sys.exit(error.exit_status)
    except OSError as error:
        subject = f"{error.filename}: " if error.filename else ""
        print(harmless(f"compartbench: {subject}{error.strerror or error}"), file=sys.stderr)
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
