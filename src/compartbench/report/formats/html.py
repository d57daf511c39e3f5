"""One page that needs no other file and no network."""

from base64 import b64encode
from collections.abc import Iterable, Sequence
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from compartbench.analysis.error_table import Comparisons
from compartbench.analysis.model import Analysis
from compartbench.report import canvas
from compartbench.report.document import TITLE, Block
from compartbench.report.error_table.blocks import for_page
from compartbench.report.paper.assembling import PaperReport, paper_blocks
from compartbench.report.sections import document


def _page(title: str, blocks: Iterable[Block]) -> str:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html").render(
        title=title,
        blocks=[(type(block).__name__, block) for block in blocks],
        # As an image, an SVG cannot clash with another's ids, nor run anything.
        svg=lambda figure: b64encode(canvas.render(figure, "svg")).decode(),
    )


def render(analyses: Sequence[Analysis], output: Path | None) -> str:
    return _page(TITLE, document(analyses))


def render_paper(report: PaperReport, output: Path | None) -> str:
    return _page(report.paper.layout.title, paper_blocks(report))


def render_table(table: Comparisons) -> str:
    return _page(TITLE, for_page(table))
