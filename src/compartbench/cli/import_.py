from pathlib import Path
from typing import Annotated

import typer


def command(
    files: Annotated[
        list[str],
        typer.Argument(
            metavar="LABEL=FILE",
            help="The first label is the baseline. A label may have several files.",
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The run folder to make.")],
    unit: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[LABEL=|FILE=]UNIT",
            help="The real unit of time (ns, us, ms, s), where a heading gives the wrong one.",
        ),
    ] = None,
    compare: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Compare the values of this parameter of hyperfine's."),
    ] = None,
    expect_exit: Annotated[
        list[int] | None,
        typer.Option(metavar="N", help="An exit status that is no failure. Default: 0."),
    ] = None,
) -> None:
    """Make a run of the Morello study's CSV, hyperfine's JSON, our raw CSV or kdump's output."""
    from compartbench.cli._running import present
    from compartbench.results.importers.assemble import import_files
    from compartbench.results.importers.files import sources_of
    from compartbench.results.run import open_run

    import_files(out, sources_of(files, unit or []), compare, expect_exit or ())
    present(open_run(out))
