"""The parts of a report, which turn analysed runs into blocks.

A module has an `ORDER`, and `blocks(analysis)` for one run, `joined(analyses)` for all, or both.
"""

from collections.abc import Sequence
from dataclasses import replace

from compartbench.analysis.model import Analysis
from compartbench.plugins import modules_in
from compartbench.report.document import Block, Heading
from compartbench.results.run import short_names


def document(analyses: Sequence[Analysis]) -> list[Block]:
    """One run is one sequence of sections. Of several, what they share comes first."""
    sections = sorted(modules_in(__name__), key=lambda module: module.ORDER)
    blocks: list[Block] = []
    for section in sections:
        if len(analyses) == 1 and hasattr(section, "blocks"):
            blocks += section.blocks(analyses[0])
        if hasattr(section, "joined"):
            blocks += section.joined(analyses)
    if len(analyses) == 1:
        return blocks
    for analysis, name in zip(analyses, short_names([a.run for a in analyses]), strict=True):
        own: list[Block] = []
        for section in sections:
            if hasattr(section, "blocks"):
                own += section.blocks(analysis)
        if own:
            blocks.append(Heading(f"Run: {name}"))
        blocks += [replace(b, level=b.level + 1) if isinstance(b, Heading) else b for b in own]
    return blocks
