"""Puts a filled layout in order: the claims, the items, and how the runs depart from the paper."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import filterfalse

from compartbench.errors import InputError
from compartbench.paper.claims import NOT_MEASURED, Judgement, judge
from compartbench.paper.grid import Grid, grids
from compartbench.paper.layout import Item
from compartbench.paper.published import EQUAL, difference
from compartbench.paper.sources import Paper
from compartbench.plugins import module_in
from compartbench.report import phrases
from compartbench.report.document import Block, Bullets, Heading, Paragraph, Table, Tone, Toned
from compartbench.report.paper import kinds, wording
from compartbench.results.run import short_names

_TONES: dict[str, Tone] = {"agrees": "good", "differs": "bad", NOT_MEASURED: "muted"}


@dataclass(frozen=True)
class FilledItem:
    item: Item
    grids: Sequence[Grid]
    blocks: Sequence[Block]


@dataclass(frozen=True)
class PaperReport:
    paper: Paper
    claims: Sequence[Judgement]
    items: Sequence[FilledItem]


@contextmanager
def _faults_of(paper: Paper, place: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise InputError(f"{paper.path}: {place}: {error}") from None


def _fill(paper: Paper, item: Item) -> FilledItem:
    kind = module_in(kinds.__name__, item.kind, f"kind of item in {paper.path}:")
    if not hasattr(kind, "from_grids"):
        return FilledItem(item, [], list(kind.blocks(paper, item)))
    own = grids(paper, item)
    return FilledItem(item, own, [*kind.from_grids(paper, item, own), *wording.absences(own)])


def assemble(paper: Paper) -> PaperReport:
    claims, items = [], []
    for claim in paper.layout.claims:
        with _faults_of(paper, claim.text[:60]):
            claims.append(judge(paper, claim))
    for item in paper.layout.items:
        with _faults_of(paper, item.name):
            items.append(_fill(paper, item))
    return PaperReport(paper, claims, items)


def summary(report: PaperReport) -> str:
    verdicts = Counter(each.verdict for each in report.claims)
    places = [place for item in report.items for grid in item.grids for place in grid]
    gaps = [gap for place in places if (gap := difference(place.value, place.published))]
    sentences = []
    if report.claims:
        sentences.append(
            f"Claims: {verdicts['agrees']} agree, {verdicts['differs']} differ, "
            f"{verdicts[NOT_MEASURED]} not measured here."
        )
    if gaps:
        equal = f", {gaps.count(EQUAL):,} of them equal" if EQUAL in gaps else ""
        sentences.append(f"Published values with ours beside them: {len(gaps):,}{equal}.")
    return " ".join(sentences)


def _configurations(paper: Paper) -> Table:
    names = short_names([each.run for each in paper.analyses])
    folders = dict(zip(paper.analyses, names, strict=True))
    rows: list[list[str | Toned]] = []
    for name in filterfalse(paper.leaves_out, paper.layout.configurations):
        filling = [
            " ".join([each.mechanism, *(f"({label})" for label in each.labels)])
            + (f" in {folders[each.analysis]}" if len(folders) > 1 else "")
            for each in paper.sources[name]
        ]
        title = paper.title(name) + (" (the baseline)" if name == paper.baseline else "")
        lack = Toned(f"nothing: {paper.lack(name)}", "muted")
        rows.append([title, "; ".join(filling) or lack])
    return Table("What fills each of the paper's configurations", ["Configuration", "Here"], rows)


def _cautions(paper: Paper) -> Iterator[str]:
    used = {(s.analysis, s.mechanism) for found in paper.sources.values() for s in found}
    for analysis in paper.analyses:
        if analysis.manifest.quick:
            yield "This was a quick run: its sizes and repeats are not the paper's."
        if analysis.outliers_dropped:
            yield "Outliers were left out."
        unused = [name for name in analysis.mechanisms if (analysis, name) not in used]
        if unused and analysis.manifest.provenance == "imported":
            yield (
                f"No configuration takes the imported {phrases.listing(unused)}. Import under "
                f"one of these labels: {', '.join(paper.layout.configurations)}."
            )


def paper_blocks(report: PaperReport) -> Iterator[Block]:
    paper = report.paper
    yield Paragraph(f"After {paper.layout.source or paper.layout.credit}")
    if text := summary(report):
        yield Paragraph(text, "good")
    yield from (Paragraph(text, "unsure") for text in dict.fromkeys(_cautions(paper)))
    yield _configurations(paper)
    if report.claims:
        yield Heading("Claims")
        rows = [[c.claim, Toned(c.verdict, _TONES[c.verdict]), c.reason] for c in report.claims]
        caption = "The paper's claims, in our words. Brackets hold 95% intervals"
        yield Table(caption, ["Claim", "Verdict", "Reason"], rows)  # type: ignore[arg-type]
    for each in report.items:
        yield Heading(each.item.name)
        if not any(hasattr(block, "caption") for block in each.blocks):
            yield Paragraph(f"{each.item.caption}.")
        yield from each.blocks
        yield from (Paragraph(note, "muted") for note in each.item.notes)
    if paper.layout.departures and any(a.manifest.provenance == "measured" for a in paper.analyses):
        yield Heading("Departures from the paper")
        yield Bullets(paper.layout.departures)
    if warnings := [f"{w.code}: {w.message}" for each in paper.analyses for w in each.warnings]:
        yield Heading("Warnings")
        yield Bullets(list(dict.fromkeys(warnings)))
