from typing import Annotated

import typer

from compartbench.cli._assessing import Format, Out, Output


def command(
    ports: Annotated[
        list[str],
        typer.Argument(metavar="REPO BASE..PORT", help="A range after each repository."),
    ],
    tests: Annotated[
        list[str] | None,
        typer.Option(metavar="GLOB", help="The paths of tests, in place of the usual names."),
    ] = None,
    format: Format = None,
    output: Output = None,
    out: Out = None,
) -> None:
    """Count the lines and files that a port changed."""
    from compartbench.assessment.port_effort import measure
    from compartbench.cli._printing import assessment_format, present_assessment
    from compartbench.report.assessments import port_blocks
    from compartbench.results.assessments import PORT_EFFORT

    format = assessment_format(format, output)
    measured = measure(ports, tests or ())
    present_assessment(
        measured,
        port_blocks(measured),
        stored_as=PORT_EFFORT,
        json_key="ports",
        format=format,
        out=out,
        output=output,
    )
