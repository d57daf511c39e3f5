import sys
from pathlib import Path
from typing import Annotated

import typer

from compartbench.cli import _options as shared


def command(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR", help="Run folders.")],
    format: Annotated[
        str | None,
        typer.Option(metavar="html|md|tex|csv|json", help="Default: as -o ends, or else html."),
    ] = None,
    output: Annotated[Path | None, typer.Option("-o", "--output", metavar="PATH")] = None,
    require: shared.Require = None,
    outliers: Annotated[str, typer.Option(metavar="iqr|zscore", help="How to flag them.")] = "iqr",
    drop_outliers: Annotated[
        bool, typer.Option("--drop-outliers", help="Leave them out. The report says so.")
    ] = False,
    raw: Annotated[
        bool, typer.Option("--raw", help="With csv: every sample, in a form that `import` reads.")
    ] = False,
) -> None:
    """Write a report on stored runs, traces and assessments."""
    from compartbench.analysis.summary import analyse
    from compartbench.cli._parsing import parse_names
    from compartbench.cli._printing import emit
    from compartbench.errors import InputError
    from compartbench.report import containment_summary, raw_csv
    from compartbench.report.console import print_blocks
    from compartbench.report.output import format_for, prepare_output, render
    from compartbench.results.run import open_runs

    name = format_for(format or ("csv" if raw else None), output)
    if raw and (name != "csv" or drop_outliers):
        raise InputError("--raw gives every sample as csv: no other format, and no --drop-outliers")
    runs = open_runs(folders)
    if name == "html" and not output and (not format or sys.stdout.isatty()):
        is_one = len({run.folder for run in runs}) == 1
        output = folders[0] / "report.html" if is_one else Path("report.html")
    output = output and prepare_output(output, name)
    if raw:
        emit(raw_csv.write(runs), output)
    else:
        required = parse_names(require or [])
        analyses = [analyse(run, outliers.lower(), drop_outliers, required) for run in runs]
        text = render(analyses, name, output)
        for analysis in analyses if output and required else ():
            print_blocks(containment_summary.answer(analysis))
        emit(text, output)
