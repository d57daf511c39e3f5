from typing import Annotated

import typer

from compartbench.cli import _options as shared


def command(
    context: typer.Context,
    mechanisms: shared.Mechanisms = None,
    probes: shared.Probes = None,
    require: shared.Require = None,
    isolate: shared.Isolate = None,
    wrap: shared.Wrap = None,
    check: shared.Check = None,
    param: shared.Param = None,
    target: shared.Target = None,
    out: shared.Out = None,
    marker: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help="What to look for in the command after `--`."),
    ] = None,
    binary: shared.Binary = None,
    build: shared.Build = None,
    profile: shared.Profile = None,
    allow_read: shared.AllowRead = None,
    allow_write: shared.AllowWrite = None,
    allow_network: shared.AllowNetwork = False,
    allow_crash_risk: shared.AllowCrashRisk = False,
    timeout: shared.Timeout = None,
) -> None:
    """Try to cross each mechanism's wall, harmlessly, and report what got through."""
    from compartbench.cli._parsing import options_of
    from compartbench.cli._running import carry_out

    options = options_of(context)
    carry_out(options.to_probing_study(), out, resuming=False)
