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
    from compartbench.cli._parsing import parse_options
    from compartbench.cli._running import carry_out

    options = parse_options(
        mechanisms=mechanisms,
        probes=probes,
        require=require,
        isolate=isolate,
        wrap=wrap,
        check=check,
        binary=binary,
        build=build,
        params=param,
        command=context.obj,
        marker=marker,
        profile=profile,
        allow_read=allow_read,
        allow_write=allow_write,
        allow_network=allow_network,
        allow_crash_risk=allow_crash_risk,
        target=target,
        timeout=timeout,
    )
    carry_out(options.to_probing_study(), out, resuming=False)
