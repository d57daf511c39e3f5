"""A place that holds only its notes, or says what it needs."""

from collections.abc import Iterator

from compartbench.paper.layout import Item
from compartbench.paper.sources import Paper
from compartbench.report.document import Block, Paragraph


def blocks(paper: Paper, item: Item) -> Iterator[Block]:
    if item.take.needs:
        yield Paragraph(f"Not measured here: it needs {item.take.needs}.", "unsure")
