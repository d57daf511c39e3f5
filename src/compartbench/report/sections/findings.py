"""The findings, in plain sentences, and the overview of overheads."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

from compartbench.analysis.model import Analysis, Cell
from compartbench.report import phrases
from compartbench.report.document import Block, Bullets, Figure, Heading, Paragraph
from compartbench.report.plots import MOST_PANELS, overview
from compartbench.units import show

ORDER = 10


def _effect(analysis: Analysis, cell: Cell) -> str:
    base, comparison = analysis.figures[cell.figure][0], cell.versus_baseline
    interval = f"{phrases.interval(comparison)}; " if comparison and comparison.interval else ""
    return (
        f"{analysis.name(cell)}, {phrases.ratio(comparison)} ({interval}"
        f"{show(cell.median, cell.unit)} against {show(base.median, cell.unit)})"
    )


def _cost(analysis: Analysis, cells: Sequence[Cell]) -> str:
    judged = [(c, c.versus_baseline) for c in cells if c.versus_baseline and not c.info.rate_of]
    by_size = sorted(judged, key=lambda pair: -abs(math.log(pair[1].ratio)))
    by_size.sort(key=lambda pair: not analysis.is_headline(pair[0]))
    counts = Counter(comparison.verdict for _, comparison in judged)
    if not judged:
        return ""
    if counts[None] == len(judged):
        widest = _effect(analysis, by_size[0][0])
        return f"Too few samples for a verdict. The largest difference: {widest}."
    words = {
        "same": f"the same within {analysis.manifest.margin * 100:g}%",
        "unsure": "too noisy to tell",
    }
    parts = [
        f"{counts[v]} {words.get(v, v)}" for v in ("worse", "better", "same", "unsure") if counts[v]
    ]
    text = f"Of {phrases.counted(len(judged), 'figure')}, {phrases.listing(parts)}."
    for verdict, lead, most in (
        ("worse", "It costs most in", 2),
        ("better", "It gains most in", 1),
    ):
        largest: dict[str, str] = {}
        for cell in (cell for cell, each in by_size if each.verdict == verdict):
            # A side figure, such as a file's size, is no gain to lead with.
            if verdict == "worse" or analysis.is_headline(cell):
                largest.setdefault(cell.experiment, _effect(analysis, cell))
        if largest:
            text += f" {lead} {', then in '.join(list(largest.values())[:most])}."
    return text


def sentences(analysis: Analysis) -> list[str]:
    found = []
    for name, info in analysis.mechanisms.items():
        cells = [cell for cell in analysis.cells if cell.mechanism == name]
        text = _cost(analysis, cells)
        if text and not info.is_control:
            found.append(f"{analysis.titled(name)}: {text}")
    return found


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
    if found := sentences(analysis):
        yield Bullets(found)
    groups = [
        group
        for group in analysis.figures.values()
        if analysis.is_headline(group[0]) and any(cell.versus_baseline for cell in group)
    ]
    if groups:
        yield Heading("Overview of overheads")
        part = f" The first {MOST_PANELS} of {len(groups)} are shown." * (len(groups) > MOST_PANELS)
        caption = f"Ratio to {analysis.baseline}, with its 95% interval. Scales differ.{part}"
        yield Figure(caption, partial(overview, analysis, groups[:MOST_PANELS]))
