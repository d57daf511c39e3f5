"""One page that needs no other file and no network."""

from base64 import b64encode
from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from compartbench.analysis.model import Analysis
from compartbench.report import canvas
from compartbench.report.sections import document


def render(analyses: Sequence[Analysis], output: Path | None) -> str:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html").render(
        blocks=[(type(block).__name__, block) for block in document(analyses)],
        # As an image, an SVG cannot clash with another's ids, nor run anything.
        svg=lambda figure: b64encode(canvas.render(figure, "svg")).decode(),
    )
