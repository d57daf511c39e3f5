from pathlib import Path
from typing import Annotated

import typer


def command(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR", help="Run folders.")],
    format: Annotated[
        str | None,
        typer.Option(metavar="text|html|md|tex|csv|json", help="Default: as -o ends, or text."),
    ] = None,
    output: Annotated[Path | None, typer.Option("-o", "--output", metavar="FILE")] = None,
    advisories: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Past vulnerabilities of your own, as CSV."),
    ] = None,
) -> None:
    """Give the table of a memory-safety run alone, to paste into a paper."""
    from compartbench.analysis.error_table import compare_by_error
    from compartbench.analysis.summary import analyse
    from compartbench.assessment.weaknesses import advisory_lists
    from compartbench.cli._printing import assessment_format, emit
    from compartbench.errors import InputError
    from compartbench.report.console import print_blocks
    from compartbench.report.error_table.blocks import for_terminal
    from compartbench.report.output import prepare_output, render_table
    from compartbench.results.run import open_runs

    name = assessment_format(format, output)
    if output and output.resolve() in map(Path.resolve, advisories or []):
        raise InputError(f"{output} holds your advisories, and is never overwritten")
    own = advisory_lists(advisories or [])
    table = compare_by_error([analyse(run) for run in open_runs(folders)], own)
    if not table:
        raise InputError(
            "no run has both a study with an [error_table] and results for it. "
            "`compartbench run memory-safety` makes one."
        )
    if name == "text":
        print_blocks(for_terminal(table))
    else:
        emit(render_table(table, name), output and prepare_output(output, name))
