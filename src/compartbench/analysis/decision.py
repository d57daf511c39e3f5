"""Chooses the cheapest mechanism that blocks what is required, or those that nothing beats."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from compartbench.analysis.containment import Containment
from compartbench.analysis.costs import Cost, costs, is_dearer, relative
from compartbench.analysis.model import Analysis

# A program's resident size shifts by a few percent from run to run.
MEMORY_MARGIN = 0.1


@dataclass(frozen=True)
class Candidate:
    name: str
    cost: Cost
    containment: Mapping[str, Containment]
    # Why its cost cannot recommend it.
    objection: str | None
    # It confines a library, and leaves the rest of the program free.
    walls_a_library: bool

    def outcome(self, capability: str) -> str:
        found = self.containment.get(capability)
        return found.outcome if found else "untested"

    def unmet(self, required: Sequence[str]) -> list[str]:
        return [capability for capability in required if self.outcome(capability) != "blocked"]

    def level(self, capability: str) -> int:
        """2 where it is blocked, 1 where some route is contained, and else 0."""
        found = self.containment.get(capability)
        return (found.outcome == "blocked") + bool(found.contained_routes) if found else 0


@dataclass(frozen=True)
class Decision:
    required: Sequence[str]
    # Cheapest first, and those with no cost last.
    candidates: Sequence[Candidate]
    choice: Candidate | None = None
    ties: Sequence[Candidate] = field(default_factory=list)
    # All that block what is required, whatever they cost.
    sufficient: Sequence[Candidate] = field(default_factory=list)
    # Those that cost less than the choice, or might, and were passed over.
    cheaper: Sequence[Candidate] = field(default_factory=list)
    # Where none is sufficient.
    closest: Sequence[Candidate] = field(default_factory=list)
    # Those that contain something, and that no other beats on both cost and containment.
    frontier: Sequence[Candidate] = field(default_factory=list)


def _objection(analysis: Analysis, name: str, cost: Cost) -> str | None:
    if labels := analysis.labels(name):
        return f"it is labelled {', '.join(labels)}"
    for cell in analysis.cells:
        if cell.mechanism == name and cell.same_work is False:
            what = "".join(f" ({each.what})" for each in cell.differences[:1])
            return f"the {cell.experiment} experiment did other work under it{what}"
    for record, _ in analysis.failures:
        if record.mechanism == name:
            return f"the {record.experiment} experiment failed under it"
    if analysis.manifest.experiments and not cost.main:
        return "the workload was not measured under it"
    return None


def _candidates(analysis: Analysis) -> list[Candidate]:
    found = []
    for name, cost in costs(analysis).items():
        own = {each.capability: each for each in analysis.containment if each.mechanism == name}
        info = analysis.mechanisms[name]
        if not info.is_control and (own or cost.main):
            objection = _objection(analysis, name, cost)
            found.append(Candidate(name, cost, own, objection, info.scope == "library"))
    return sorted(found, key=lambda each: (0, c.ratio) if (c := each.cost.overall) else (1, 0))


def _costs_no_more(ours: Candidate, theirs: Candidate, margin: float) -> bool:
    each = relative(ours.cost.main, theirs.cost.main)
    covers = ours.cost.main.keys() >= theirs.cost.main.keys()
    return covers and (not each or each.ratio <= 1 + margin)


def _leads_in(capability: str, ours: Candidate, theirs: Candidate) -> bool:
    """Where each contains only a part, both can lead: each in routes that the other leaves open."""
    if (ours.level(capability), theirs.level(capability)) != (1, 1):
        return ours.level(capability) > theirs.level(capability)
    own, other = ours.containment[capability], theirs.containment[capability]
    return bool({*own.contained_routes} - {*other.contained_routes, *other.uncounted_routes})


def _leads(ours: Candidate, theirs: Candidate) -> bool:
    return any(_leads_in(capability, ours, theirs) for capability in ours.containment)


def _beats(ours: Candidate, theirs: Candidate, margin: float) -> bool:
    if _leads(theirs, ours) or not _costs_no_more(ours, theirs, margin):
        return False
    return _leads(ours, theirs) or is_dearer(theirs.cost.main, ours.cost.main, margin)


def _frontier(candidates: Sequence[Candidate], margin: float) -> list[Candidate]:
    useful = [c for c in candidates if not c.objection and any(map(c.level, c.containment))]
    return [each for each in useful if not any(_beats(other, each, margin) for other in useful)]


def _cheapest(eligible: Sequence[Candidate], margin: float) -> list[Candidate]:
    """The choice, then its ties. Memory decides which of several that tie on time comes first."""
    tied = [
        each
        for each in eligible
        if not any(is_dearer(each.cost.main, other.cost.main, margin) for other in eligible)
    ]

    def preference(each: Candidate) -> tuple[int, bool]:
        is_larger = any(is_dearer(each.cost.memory, o.cost.memory, MEMORY_MARGIN) for o in tied)
        return -len(each.cost.main), is_larger

    # Costs on unlike sets of figures can each be dearer than the next.
    choice, *others = sorted(tied, key=preference) or eligible[:1]
    return [choice, *(each for each in others if relative(each.cost.main, choice.cost.main))]


def _closest(candidates: Sequence[Candidate], required: Sequence[str]) -> list[Candidate]:
    def distance(each: Candidate) -> tuple[int, int]:
        known = [each.containment[name] for name in required if name in each.containment]
        left = sum(len(c.open_routes + c.error_routes + c.untried_routes) for c in known)
        return len(each.unmet(required)), left

    helpful = [each for each in candidates if any(map(each.level, required))]
    nearest = min(map(distance, helpful), default=None)
    found = [each for each in helpful if distance(each) == nearest]
    return sorted(found, key=lambda each: bool(each.objection))


def decide(analysis: Analysis) -> Decision:
    required, margin = analysis.required, analysis.manifest.margin
    candidates = _candidates(analysis)
    frontier = _frontier(candidates, margin)
    sufficient = [each for each in candidates if required and not each.unmet(required)]
    eligible = [each for each in sufficient if not each.objection]
    if not eligible or (len(eligible) > 1 and not eligible[0].cost.main):
        closest = [] if sufficient else _closest(candidates, required)
        return Decision(
            required, candidates, sufficient=sufficient, closest=closest, frontier=frontier
        )
    choice, *ties = _cheapest(eligible, margin)

    def may_be_cheaper(each: Candidate) -> bool:
        against = relative(each.cost.main, choice.cost.main)
        if not against:
            return each in sufficient
        return against.ratio < 1 or each.name == analysis.baseline

    cheaper = [each for each in candidates if each not in eligible and may_be_cheaper(each)]
    return Decision(required, candidates, choice, ties, sufficient, cheaper, frontier=frontier)
