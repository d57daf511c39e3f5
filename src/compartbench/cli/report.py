import sys
from pathlib import Path
from typing import Annotated

import typer


def command(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Run folders.")],
    format: Annotated[
        str | None,
        typer.Option(metavar="html|md|tex|csv|json", help="Default: as -o ends, or else html."),
    ] = None,
    output: Annotated[Path | None, typer.Option("-o", "--output", metavar="PATH")] = None,
    outliers: Annotated[str, typer.Option(metavar="iqr|zscore", help="How to flag them.")] = "iqr",
    drop_outliers: Annotated[
        bool, typer.Option("--drop-outliers", help="Leave them out. The report says so.")
    ] = False,
) -> None:
    """Write a report on stored runs."""
    from compartbench.analysis.summary import analyse
    from compartbench.errors import InputError
    from compartbench.plugins import module_in, names_in
    from compartbench.report import formats
    from compartbench.results.run import open_run

    ending = output.suffix[1:].lower() if output else ""
    name = format.lower() if format else ending if ending in names_in(formats.__name__) else "html"
    render = module_in(formats.__name__, name, "format").render
    runs = [open_run(folder) for folder in {f.resolve(): f for f in folders}.values()]
    if name == "html" and not output and (not format or sys.stdout.isatty()):
        output = folders[0] / "report.html" if len(runs) == 1 else Path("report.html")
    if output:
        is_stored = output.name == "manifest.json" or output.suffix == ".jsonl"
        if is_stored and (output.parent / "manifest.json").exists():
            raise InputError(f"{output} is part of a run, and is never overwritten")
        output.parent.mkdir(parents=True, exist_ok=True)
    text = render([analyse(run, outliers.lower(), drop_outliers) for run in runs], output)
    if output:
        output.write_text(text, encoding="utf-8")
        print(f"Report: {output}")
    else:
        sys.stdout.write(text)
