"""The findings, in plain sentences, and the overview of overheads."""

from collections.abc import Iterator
from functools import partial

from compartbench.analysis.model import Analysis
from compartbench.report import phrases
from compartbench.report.cost_lines import cost_lines
from compartbench.report.document import Block, Bullets, Figure, Heading, Paragraph
from compartbench.report.plots import largest_effects, overview

ORDER = 10


def _introduction(analysis: Analysis) -> str:
    manifest = analysis.manifest
    facts = {fact.name: fact.value for fact in manifest.facts}
    machine = ", ".join(filter(None, map(facts.get, ("Processor", "System", "Architecture"))))
    text = f"{manifest.study.get('description', '')} "
    text += f"{manifest.provenance.capitalize()} on {manifest.created[:10]}"
    text += f" ({machine})." if machine else "."
    if analysis.cells:
        how = (
            f"paired over {phrases.counted(analysis.rounds, 'round')}"
            if manifest.paired
            else "unpaired"
        )
        text += f" Ratios are to {analysis.baseline}, {how}, with 95% intervals."
    if any(cell.schedule == "turns" for cell in analysis.cells):
        text += (
            " Where a table says 'turns', the mechanisms took turns on one core, so that they met "
            "the same machine; absolute figures are always from runs apart."
        )
    return text.strip()


def blocks(analysis: Analysis) -> Iterator[Block]:
    if not analysis.manifest.mechanisms:
        return
    yield Heading("Findings")
    yield Paragraph(_introduction(analysis))
    for note in analysis.manifest.notes:
        yield Paragraph(note, "unsure")
    if analysis.warnings:
        codes = ", ".join(dict.fromkeys(warning.code for warning in analysis.warnings))
        yield Paragraph(f"Read the warnings below before you quote this run: {codes}.", "unsure")
    if found := cost_lines(analysis):
        yield Bullets(found)
    groups = [
        group
        for group in analysis.figures.values()
        if analysis.is_headline(group[0]) and any(cell.versus_baseline for cell in group)
    ]
    if groups:
        yield Heading("Overview of overheads")
        shown, remark = largest_effects(groups)
        caption = f"Ratio to {analysis.baseline}, with its 95% interval. Scales differ.{remark}"
        yield Figure(caption, partial(overview, analysis, shown))
