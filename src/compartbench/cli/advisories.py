from pathlib import Path
from typing import Annotated

import typer

from compartbench.cli._assessing import Format, Out, Output


def command(
    files: Annotated[list[Path], typer.Argument(metavar="FILE", help="Tables, as CSV.")],
    probes: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Estimate each mechanism of this run.")
    ] = None,
    format: Format = None,
    output: Output = None,
    out: Out = None,
) -> None:
    """Count the past vulnerabilities that would have been mitigated."""
    from compartbench.analysis.model import Analysis
    from compartbench.assessment.shares import assess, probed_in
    from compartbench.cli._printing import assessment_format, present_assessment
    from compartbench.errors import InputError
    from compartbench.report.assessments import advisory_blocks
    from compartbench.results.assessments import ADVISORIES
    from compartbench.results.run import open_run

    format = assessment_format(format, output)
    if output and output.resolve() in map(Path.resolve, files):
        raise InputError(f"{output} is one of the tables, and is never overwritten")
    run = open_run(probes) if probes else None
    probed = probed_in(run, Analysis(run).labels) if run else []
    assessed = [assess(path, probed) for path in files]
    present_assessment(
        assessed,
        advisory_blocks(assessed),
        stored_as=ADVISORIES,
        json_key="files",
        format=format,
        out=out,
        output=output,
    )
