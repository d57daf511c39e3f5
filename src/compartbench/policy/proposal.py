"""Proposes a policy for a trace: families, trust in pure functions, and merges for a budget."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from compartbench.errors import InputError
from compartbench.policy.builtin import (
    COMPARTMENTS,
    FREEBSD_STEMS,
    PURE,
    built_in_home,
    is_c_library,
    stem,
)
from compartbench.policy.constraints import Constraints
from compartbench.policy.families import LibraryFamily, find_families
from compartbench.policy.grammar import (
    EVERY_CALLER,
    CallerRule,
    Compartment,
    Policy,
    is_writable,
)
from compartbench.policy.placement import Placement
from compartbench.results.crossings import Trace

MAX_TITLE_BYTES = 100


@dataclass(frozen=True)
class Merge:
    one: Compartment
    other: Compartment
    saved: int


@dataclass
class Proposal:
    policy: Policy = field(default_factory=Policy)
    # Why each family is one, and the functions to trust with their calls.
    reasons: list[str] = field(default_factory=list)
    trusted: Counter[str] = field(default_factory=Counter)
    merges: list[Merge] = field(default_factory=list)
    # If the budget cannot be met: the crossings that are left when nothing more can be merged.
    fewest: int | None = None


def listing(names: Sequence[str], most: int = 4) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def _is_movable(library: str) -> bool:
    return not built_in_home(library) and is_writable(library)


def _title(wanted: str, taken: set[str]) -> str:
    """A name that the grammar allows, and that nothing else has."""
    base = "".join(filter(str.isprintable, wanted)).encode()[:MAX_TITLE_BYTES]
    title = first = base.decode(errors="ignore").strip() or "compartment"
    number = 1
    while title in taken:
        number += 1
        title = f"{first}-{number}"
    taken.add(title)
    return title


def _split(family: LibraryFamily, constraints: Constraints) -> list[list[str]]:
    """As few parts as first fit finds, each of which keeps the user's constraints."""
    parts: list[list[str]] = []
    for library in filter(_is_movable, family.libraries):
        part = next((part for part in parts if constraints.allow([*part, library])), None)
        if part is None:
            parts.append([library])
        else:
            part.append(library)
    # One library here may be several there, as the C++ run-time is.
    return [p for p in parts if len(p) > 1 or len(FREEBSD_STEMS.get(stem(p[0]), ())) > 1]


def _reason(compartment: Compartment, family: LibraryFamily) -> str:
    reason = f"{compartment.name}: {listing(compartment.libraries)}; {family.reason}."
    for library in family.libraries:
        if home := built_in_home(library):
            reason += f" So is {library}, which CheriBSD keeps in {home}."
    return reason


def _pure_calls(trace: Trace) -> Counter[str]:
    """Trust goes by name alone, so a name that any other library answers to is not proposed."""
    others = {call.symbol for call in trace.calls if not is_c_library(call.callee)}
    default, calls = Placement(Policy()), Counter[str]()
    for call in trace.calls:
        if call.symbol in PURE and call.symbol not in others and default.crosses(call):
            calls[call.symbol] += call.calls
    return calls


def _pin_other_versions(policy: Policy, names: Sequence[str], taken: set[str]) -> None:
    """A library that is left out would otherwise follow another version of itself."""
    listed = {library for each in policy.compartments for library in each.libraries}
    stems = set(map(stem, listed))
    for name in names:
        if name not in listed and stem(name) in stems and _is_movable(name):
            policy.compartments.append(Compartment(_title(stem(name), taken), [name]))


def _merge_for(budget: float, trace: Trace, constraints: Constraints, proposal: Proposal) -> None:
    """Joins the two compartments with the most crossings between them, again and again."""
    placement = Placement(proposal.policy)
    traffic = placement.traffic(trace.calls)
    left = traffic.total()
    free = {
        home: Compartment(home.name, libraries)
        for home, libraries in placement.members(trace.names).items()
        if all(map(_is_movable, libraries))
    }
    between: Counter[frozenset[Compartment]] = Counter()
    for (caller, callee), calls in traffic.items():
        if caller in free and callee in free:
            between[frozenset((free[caller], free[callee]))] += calls
    merges: list[Merge] = []
    joined: list[Compartment] = []
    while left > budget and between:
        ((pair, saved),) = between.most_common(1)
        del between[pair]
        one, other = sorted(pair, key=lambda each: each.libraries)
        if not constraints.allow(one.libraries + other.libraries):
            continue
        title = "+".join(stem(each.name).lstrip("/") for each in (one, other))
        both = Compartment(title, sorted(one.libraries + other.libraries))
        for old in [each for each in between if each & pair]:
            between[old - pair | {both}] += between.pop(old)
        merges.append(Merge(one, other, saved))
        joined = [each for each in joined if each not in pair] + [both]
        left -= saved
    if left > budget:
        # Separation is not given up for a goal that it would not reach.
        proposal.fewest = left
        return
    moved = {library for each in joined for library in each.libraries}
    kept = [each for each in proposal.policy.compartments if moved.isdisjoint(each.libraries)]
    proposal.policy.compartments, proposal.merges = kept + joined, merges


def propose(trace: Trace, constraints: Constraints, budget: float | None = None) -> Proposal:
    """`budget` is the most crossings that may be left."""
    if violations := constraints.broken_by(Placement(Policy()), trace.names):
        raise InputError(f"{violations[0]}. No policy can split CheriBSD's built-in compartments.")
    proposal = Proposal(trusted=_pure_calls(trace))
    policy, reserved = proposal.policy, {EVERY_CALLER, *COMPARTMENTS, *trace.names}
    taken = set(reserved)
    for family in find_families(trace):
        for part in _split(family, constraints):
            policy.compartments.append(Compartment(_title(family.name, taken), part))
            proposal.reasons.append(_reason(policy.compartments[-1], family))
    if proposal.trusted:
        policy.callers.append(CallerRule(EVERY_CALLER, "trust", sorted(proposal.trusted)))
    _pin_other_versions(policy, trace.names, taken)
    if budget is not None:
        _merge_for(budget, trace, constraints, proposal)
        taken = set(reserved)
        for compartment in policy.compartments:
            compartment.name = _title(compartment.name, taken)
        _pin_other_versions(policy, trace.names, taken)
    return proposal
