"""The decision and the open routes in words, for every format."""

import math
from collections.abc import Sequence

from compartbench.analysis.containment import Containment
from compartbench.analysis.decision import Candidate, Decision
from compartbench.analysis.statistics import Comparison
from compartbench.report import phrases

MOST_NAMED = 4
NO_CLEAR_COST = "no clear cost"
_SMALL = 1.1


def _some(routes: Sequence[str], most: int | None) -> str:
    if most is None or len(routes) <= most + 1:
        return ", ".join(routes)
    return f"{', '.join(routes[:most])} and {len(routes) - most} more"


def gaps(each: Containment, most: int | None = None) -> str:
    """What keeps a capability from being blocked."""
    kinds = {
        "open by": each.open_routes,
        "sometimes open by": each.missed_routes,
        "an error by": each.error_routes,
        "not tried by": each.untried_routes,
    }
    found = [f"{lead} {_some(routes, most)}" for lead, routes in kinds.items() if routes]
    return "; ".join(found) or "none of its routes can be tried there"


def shortfall(candidate: Candidate, required: Sequence[str]) -> str:
    """Why it is not the choice, unless that is its cost."""
    unmet = candidate.unmet(required)
    wide_open = [name for name in unmet if candidate.outcome(name) == "open"]
    parts = [f"leaves {phrases.listing(wide_open)} open"] if wide_open else []
    judged = {
        name: found
        for name in unmet
        if (found := candidate.containment.get(name))
        and (found.contained_routes or found.error_routes)
        and name not in wide_open
    }
    if untried := [name for name in unmet if name not in (*wide_open, *judged)]:
        parts.append(f"is untested for {phrases.listing(untried)}")
    for name, found in judged.items():
        if found.outcome == "partly":
            parts.append(f"leaves {name} open by {_some(found.open_routes, MOST_NAMED)}")
        else:
            parts.append(f"is untested for {name} ({gaps(found, MOST_NAMED)})")
    return "; ".join(parts) or f"blocks it all, but {candidate.objection}"


def price(cost: Comparison) -> str:
    """A ratio that may be noise must not read as a measured gain or loss."""
    low, high = cost.interval or (0, math.inf)
    if not low < 1 < high:
        return phrases.ratio(cost)
    return NO_CLEAR_COST if cost.ratio < _SMALL else f"perhaps {phrases.ratio(cost)}"


def _names(candidates: Sequence[Candidate]) -> str:
    return phrases.listing([each.name for each in candidates])


def _chosen(decision: Decision, choice: Candidate, baseline: str) -> str:
    wanted, cost = phrases.listing(decision.required), choice.cost.overall
    if choice.walls_a_library:
        wanted += " for a library, though not for the program around it"
    if not cost:
        return (
            f"Use {choice.name}: it is the one proven mechanism here that blocks {wanted}. "
            "This run measured no cost."
        )
    text = f"Use {choice.name}: it is the cheapest mechanism here that blocks {wanted}"
    if choice.name == baseline:
        text += "."
    elif price(cost) == NO_CLEAR_COST:
        text += f", at {NO_CLEAR_COST} beside {baseline}."
    else:
        text += f", at {price(cost)} the cost of {baseline}."
    if decision.ties:
        text += f" This run cannot tell its cost from that of {_names(decision.ties)}."
    return text


def _unchosen(decision: Decision) -> str:
    wanted = phrases.listing(decision.required)
    if eligible := [each for each in decision.sufficient if not each.objection]:
        return (
            f"{_names(eligible)} each block {wanted}. This run measured no cost, so it cannot "
            "name the cheapest: give `run` your command."
        )
    if decision.sufficient:
        doubts = "; ".join(f"{c.name} does, but {c.objection}" for c in decision.sufficient)
        return f"No mechanism that blocks {wanted} can be recommended: {doubts}."
    probed = {name for each in decision.candidates for name in each.containment}
    if unprobed := [name for name in decision.required if name not in probed]:
        return (
            f"This run has no probe of {phrases.listing(unprobed, 'or')}, so it cannot choose. "
            f"Run it again with --require {','.join(decision.required)}."
        )
    text = f"No mechanism here is shown to block {wanted}."
    if decision.closest:
        first = decision.closest[0]
        return f"{text} The closest is {first.name}, which {shortfall(first, decision.required)}."
    return f"{text} None contained any route."


def _unrequired(decision: Decision) -> str:
    advice = "Name what must be blocked with --require, and the report chooses one."
    if not any(each.containment for each in decision.candidates):
        return f"No capability was probed. {advice}"
    if not decision.frontier:
        useful = [each for each in decision.candidates if any(map(each.level, each.containment))]
        doubts = "; ".join(f"not {each.name}, since {each.objection}" for each in useful)
        return f"None can be recommended: {doubts}." if useful else "No route was contained."
    has_costs = any(each.cost.main for each in decision.frontier)
    ground = "both cost and containment" if has_costs else "containment"
    return f"No other mechanism beats {_names(decision.frontier)} on {ground}. {advice}"


def reason(decision: Decision, baseline: str) -> str:
    """The answer, in a sentence or two."""
    if decision.choice:
        return _chosen(decision, decision.choice, baseline)
    return _unchosen(decision) if decision.required else _unrequired(decision)
