"""One view of each table of past vulnerabilities that the report's folders hold."""

from collections.abc import Iterator
from typing import Literal

from compartbench.definitions import Definition, validate
from compartbench.paper.assessed import advisory_files
from compartbench.paper.layout import Item
from compartbench.paper.sources import Paper
from compartbench.report import assessment_plots as plots
from compartbench.report.assessments import (
    advisory_list,
    threat_table,
    weakness_table,
    with_short_names,
)
from compartbench.report.document import Block, Paragraph
from compartbench.report.paper import wording


class Options(Definition):
    show: Literal["threats", "weaknesses", "list"]


def blocks(paper: Paper, item: Item) -> Iterator[Block]:
    show = validate(Options, item.options, f"{paper.path}: {item.name}").show
    files = with_short_names(advisory_files(paper))
    if not files:
        yield Paragraph("Not measured here: it needs a folder from `advisories --out`.", "unsure")
    for file in files:
        caption = f"{wording.caption(item)} ({file.file})"
        if show == "threats":
            yield plots.by_threat(caption, file)
            yield threat_table(caption, file, folded=True)
        elif show == "weaknesses" and file.cwe_groups:
            yield plots.by_weakness(caption, file)
            yield weakness_table(caption, file)
        elif show == "list" and file.advisories:
            yield advisory_list(caption, file)
        else:
            yield Paragraph(f"Not measured here: the assessment of {file.file} lacks it.", "unsure")
