"""Chooses a report's format, and writes it without harm to any run."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from compartbench.analysis.error_table import Comparisons
from compartbench.analysis.model import Analysis
from compartbench.errors import InputError
from compartbench.plugins import module_in, names_in
from compartbench.report import formats
from compartbench.results.folder import CROSSINGS, MANIFEST

if TYPE_CHECKING:
    from compartbench.report.paper.assembling import PaperReport


def format_names() -> list[str]:
    return names_in(formats.__name__)


def format_for(given: str | None, output: Path | None) -> str:
    ending = output.suffix[1:].lower() if output else ""
    name = given.lower() if given else ending if ending in format_names() else "html"
    module_in(formats.__name__, name, "format")
    return name


def prepare_output(output: Path, format: str) -> Path:
    """The file to write. A folder stands for `report.FORMAT` inside it."""
    # LaTeX is several files, so a new name with no ending is taken for their folder.
    if output.is_dir() or (format == "tex" and not output.suffix):
        output /= f"report.{format}"
    real = output.resolve()
    is_stored = real.name in (MANIFEST, CROSSINGS) or real.suffix == ".jsonl"
    if is_stored and (real.parent / MANIFEST).exists():
        raise InputError(f"{output} is part of a run, and is never overwritten")
    output.parent.mkdir(parents=True, exist_ok=True)
    return output


def render(analyses: Sequence[Analysis], format: str, output: Path | None) -> str:
    """Some formats write their figures beside `output`."""
    return str(module_in(formats.__name__, format, "format").render(analyses, output))


def render_paper(report: "PaperReport", format: str, output: Path | None) -> str:
    return str(module_in(formats.__name__, format, "format").render_paper(report, output))


def render_table(table: Comparisons, format: str) -> str:
    return str(module_in(formats.__name__, format, "format").render_table(table))
