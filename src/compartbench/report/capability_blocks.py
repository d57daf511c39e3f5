"""The decision and the matrix of capabilities as blocks, for the page and the terminal alike."""

from collections.abc import Iterator, Sequence

from compartbench.analysis.containment import Containment
from compartbench.analysis.decision import Candidate, Decision
from compartbench.analysis.model import Analysis
from compartbench.report import phrases
from compartbench.report.document import Block, Bullets, Paragraph, Table, Tone, Toned
from compartbench.report.recommendation import gaps, price, reason, shortfall

TONES: dict[str, Tone] = {"blocked": "good", "partly": "mixed", "open": "bad", "untested": "muted"}


def _priced(analysis: Analysis, candidate: Candidate) -> str:
    cost = candidate.cost.overall
    if not cost or candidate.name == analysis.baseline:
        return candidate.name
    text = price(cost)
    ran = list(dict.fromkeys(experiment for experiment, _, _ in candidate.cost.main))
    if len(ran) < len({cell.experiment for cell in analysis.cells if cell.unit != "B"}):
        text += f", in {phrases.listing(ran)} only" if len(ran) <= 2 else ", in fewer experiments"
    return f"{candidate.name} ({text})"


def _by_shortfall(
    analysis: Analysis, candidates: Sequence[Candidate], required: Sequence[str]
) -> Bullets:
    groups: dict[str, list[str]] = {}
    for each in candidates:
        groups.setdefault(shortfall(each, required), []).append(_priced(analysis, each))
    return Bullets(
        [
            f"{names[0] if len(names) == 1 else f'Each of {phrases.listing(names)}'} {why}."
            for why, names in groups.items()
        ]
    )


def _strengths(candidate: Candidate) -> str:
    blocked = [name for name in candidate.containment if candidate.level(name) == 2]
    in_part = [name for name in candidate.containment if candidate.level(name) == 1]
    verb = "blocks" if blocked else "shuts some routes of"
    whose = ", for a library only" if candidate.walls_a_library else ""
    return f"{verb} {phrases.listing(blocked or in_part)}{whose}"


def decision_blocks(analysis: Analysis, decision: Decision) -> Iterator[Block]:
    tone: Tone = "good" if decision.choice else "unsure" if decision.required else ""
    yield Paragraph(reason(decision, analysis.baseline), tone)
    if decision.cheaper:
        yield Paragraph("Why not a cheaper one:")
        yield _by_shortfall(analysis, decision.cheaper, decision.required)
    if decision.closest[1:]:
        yield Paragraph("As close:")
        yield _by_shortfall(analysis, decision.closest[1:], decision.required)
    if not decision.required and decision.frontier:
        yield Bullets([f"{_priced(analysis, c)} {_strengths(c)}." for c in decision.frontier])


def matrix(analysis: Analysis, cells: Sequence[Containment]) -> Table:
    """What is required comes first."""
    rows: dict[str, list[str | Toned]] = {}
    for each in sorted(cells, key=lambda each: each.capability not in analysis.required):
        row = rows.setdefault(each.capability, [each.capability])
        row.append(Toned(each.outcome, TONES[each.outcome]))
    names = dict.fromkeys(analysis.titled(each.mechanism) for each in cells)
    return Table("Capabilities by mechanism", ["Capability", *names], [*rows.values()], matrix=True)


def open_routes(cells: Sequence[Containment], most: int | None = None) -> list[str]:
    """A line for each mechanism that leaves a capability neither wide open nor blocked."""
    lines = []
    for name in dict.fromkeys(each.mechanism for each in cells):
        own = [each for each in cells if each.mechanism == name and each.outcome != "blocked"]
        parts = [f"{each.capability}: {gaps(each, most)}." for each in own if each.contained_routes]
        broken = [
            each.capability for each in own if each.error_routes and not each.contained_routes
        ]
        parts += [f"Probes of {phrases.listing(broken)} ended in an error."] if broken else []
        lines += [f"{name} \N{EM DASH} {' '.join(parts)}"] if parts else []
    return lines
