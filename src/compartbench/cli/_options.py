"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer


def _many(*names: str, metavar: str, help: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(
        *names, metavar=metavar, help=help, show_default=False
    )
    return option


Many = list[str] | None
Mechanisms = Annotated[
    Many,
    _many("-m", "--mechanisms", metavar="M,..", help="Names or files. The first is the baseline."),
]
Experiments = Annotated[
    Many, _many("-e", "--experiments", metavar="E,..", help="Names or folders.")
]
Probes = Annotated[Many, _many("-p", "--probes", metavar="P,..", help="Names or folders.")]
Require = Annotated[
    Many,
    _many("--require", metavar="CAPABILITY,..", help="Choose the cheapest that blocks these."),
]
Isolate = Annotated[
    Many,
    _many("--isolate", metavar="LIB,..", help="Wall off these libraries: names or descriptions."),
]
Wrap = Annotated[
    Many, _many("--wrap", metavar="NAME=PREFIX", help="Add a mechanism that is a command prefix.")
]
Check = Annotated[
    Many,
    _many("--check", metavar="NAME=COMMAND", help="Proves a wrapper: succeeds only inside it."),
]
Binary = Annotated[
    Many, _many("--binary", metavar="M=PATH", help="Your program, as built for a mechanism.")
]
Build = Annotated[
    Many, _many("--build", metavar="M=COMMAND", help="Builds it, given $CC, $CFLAGS and $OUT.")
]
Param = Annotated[
    Many, _many("--param", metavar="KEY=V,..", help="Such as size=4KiB,1MiB or memory.size=1GiB.")
]
Measure = Annotated[
    Many, _many("--measure", metavar="NAME[=VALUE]", help="Add an instrument; see `list`.")
]
Profile = Annotated[
    str | None, typer.Option(metavar="FILE", help="An access profile, such as `learn` writes.")
]
AllowRead = Annotated[
    Many, _many("--allow-read", metavar="PATH", help="Let confined programs read this.")
]
AllowWrite = Annotated[
    Many, _many("--allow-write", metavar="PATH", help="Let confined programs write this.")
]
AllowEnv = Annotated[
    Many, _many("--allow-env", metavar="NAME", help="Pass this variable into every sandbox.")
]
AllowNetwork = Annotated[bool, typer.Option("--allow-network", help="Let them use the network.")]
AllowCrashRisk = Annotated[
    bool,
    typer.Option("--allow-crash-risk", help="Also run probes that have crashed such a target."),
]
Target = Annotated[
    str | None,
    typer.Option(
        metavar="T", help="local, ssh://HOST, slurm://PARTITION, qemu://ARCH or optee-qemu."
    ),
]
Out = Annotated[
    Path | None, typer.Option(metavar="DIR", help="The run folder. Default: a new one in runs/.")
]
Timeout = Annotated[str | None, typer.Option(metavar="TIME", help="For one trial. Default: 2m.")]
Resume = Annotated[bool, typer.Option("--resume", help="Go on with the run in --out.")]
Input = Annotated[
    str | None, typer.Option("--input", metavar="FILE", help="Your command's standard input.")
]
Prepare = Annotated[
    str | None,
    typer.Option(metavar="COMMAND", help="A shell line to run, untimed, before each run."),
]
ExpectExit = Annotated[
    int | None, typer.Option(metavar="N", help="The exit status that is no failure. Default: 0.")
]
Shell = Annotated[bool, typer.Option("--shell", help="Your command is a line for /bin/sh.")]
Serve = Annotated[
    str | None, typer.Option(metavar="URL", help="Your command is a server: load it at this URL.")
]
