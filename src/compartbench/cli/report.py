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
    paper: Annotated[
        bool, typer.Option("--paper", help="The tables, figures and claims of the study's paper.")
    ] = False,
    layout: Annotated[
        str | None, typer.Option(metavar="STUDY|FILE", help="As --paper, with this layout.")
    ] = None,
    baseline: Annotated[
        str | None, typer.Option(metavar="M", help="Compare with this, not the run's first.")
    ] = None,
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
    from compartbench.paper.finding import find_layout
    from compartbench.paper.sources import open_paper
    from compartbench.report import containment_summary, raw_csv
    from compartbench.report.console import print_blocks
    from compartbench.report.document import Paragraph
    from compartbench.report.output import format_for, prepare_output, render, render_paper
    from compartbench.report.paper.assembling import assemble, summary
    from compartbench.results.run import open_runs

    name = format_for(format or ("csv" if raw else None), output)
    if raw and (name != "csv" or drop_outliers or paper or layout or baseline):
        raise InputError(
            "--raw gives every sample as csv: no other format, "
            "and no --drop-outliers, --paper or --baseline"
        )
    runs = open_runs(folders)
    layout_file = find_layout([run.manifest for run in runs], layout) if paper or layout else None
    if name == "html" and not output and (not format or sys.stdout.isatty()):
        page = "paper.html" if layout_file else "report.html"
        output = folders[0] / page if len({run.folder for run in runs}) == 1 else Path(page)
    output = output and prepare_output(output, name)
    if raw:
        emit(raw_csv.write(runs), output)
        return
    required = parse_names(require or [])
    # A layout has names of its own for the baseline, and makes its own comparisons.
    chosen = None if layout_file else baseline
    analyses = [analyse(run, outliers.lower(), drop_outliers, required, chosen) for run in runs]
    if layout_file:
        report = assemble(open_paper(layout_file, analyses, baseline))
        text = render_paper(report, name, output)
        print_blocks([Paragraph(summary(report))] if output else [])
    else:
        text = render(analyses, name, output)
        for analysis in analyses if output and required else ():
            print_blocks(containment_summary.answer(analysis))
    emit(text, output)
