"""Markdown. Figures are written, beside the file, only when there is a file."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from urllib.parse import quote

from compartbench.analysis.error_table import Comparisons
from compartbench.analysis.model import Analysis
from compartbench.report import canvas
from compartbench.report.document import (
    TITLE,
    Block,
    Bullets,
    Code,
    Figure,
    Heading,
    Paragraph,
    Table,
)
from compartbench.report.error_table.blocks import main_table, notes
from compartbench.report.paper.assembling import PaperReport, paper_blocks
from compartbench.report.sections import document
from compartbench.whole_files import write_whole


def _text(value: object) -> str:
    escaped = re.sub(r"[\\`*_\[\]<>|&~$#@]|:(?=//)", r"\\\g<0>", " ".join(str(value).split()))
    return re.sub(r"^(\d*)([-+=.)])(?=\s)", r"\1\\\2", escaped)


def _table(table: Table) -> str:
    rule = ["---:" if index in table.numeric else "---" for index in range(len(table.columns))]
    rows = [map(_text, table.columns), rule, *(map(_text, row) for row in table.rows)]
    return "\n".join([f"**{_text(table.caption)}**", "", *(f"| {' | '.join(r)} |" for r in rows)])


def _markdown(title: str, blocks: Iterable[Block], output: Path | None) -> str:
    parts, figures = [f"# {_text(title)}"], 0
    for block in blocks:
        match block:
            case Heading():
                parts.append(f"{'#' * block.level} {_text(block.text)}")
            case Paragraph():
                parts.append(_text(block.text))
            case Bullets():
                parts.append("\n".join(f"- {_text(item)}" for item in block.items))
            case Code():
                parts.append("\n".join(f"    {line}" for line in block.text.splitlines()))
            case Table():
                parts.append(_table(block))
            case Figure() if output:
                figures += 1
                name = f"{output.stem}-figures/{figures}.svg"
                (output.parent / name).parent.mkdir(exist_ok=True)
                write_whole(output.parent / name, canvas.render(block, "svg"))
                parts.append(f"![{_text(block.caption)}]({quote(name)})")
    return "\n\n".join(parts) + "\n"


def render(analyses: Sequence[Analysis], output: Path | None) -> str:
    return _markdown(TITLE, document(analyses), output)


def render_paper(report: PaperReport, output: Path | None) -> str:
    return _markdown(report.paper.layout.title, paper_blocks(report), output)


def render_table(table: Comparisons) -> str:
    return "\n\n".join([_table(main_table(table)), *map(_text, notes(table))]) + "\n"
