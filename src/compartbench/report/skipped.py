"""Says briefly what a run left out."""

from collections import defaultdict
from collections.abc import Iterable

from compartbench.results.model import Skipped

UNDER = " under "


def _briefly(items: Iterable[str]) -> str:
    """Names each mechanism once, after all that was skipped under it."""
    alone, by_mechanism = [], defaultdict(list)
    for item in items:
        what, under, mechanism = item.rpartition(UNDER)
        if under:
            by_mechanism[mechanism].append(what)
        else:
            alone.append(item)
    alike = defaultdict(list)
    for mechanism, whats in by_mechanism.items():
        alike[", ".join(whats)].append(mechanism)
    groups = [whats + UNDER + ", ".join(names) for whats, names in alike.items()]
    if alone:
        groups.insert(0, ", ".join(alone))
    return "; ".join(groups)


def by_reason(skipped: Iterable[Skipped]) -> dict[str, str]:
    items = defaultdict(list)
    for each in skipped:
        items[each.reason].append(each.what)
    return {reason: _briefly(whats) for reason, whats in items.items()}
