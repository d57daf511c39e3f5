"""Costs that a mechanism is known to pay where no figure sees them."""

from collections.abc import Iterable, Iterator

from compartbench.analysis.model import Analysis
from compartbench.results.model import Caution


def caveats_of(analysis: Analysis, mechanisms: Iterable[str]) -> list[str]:
    """One sentence for all that have the same."""
    alike: dict[str, list[str]] = {}
    for name in dict.fromkeys(mechanisms):
        if caveat := analysis.mechanisms[name].caveat:
            alike.setdefault(caveat, []).append(name)
    return [f"Under {', '.join(names)}, {caveat}." for caveat, names in alike.items()]


def check(analysis: Analysis) -> Iterator[Caution]:
    for message in caveats_of(analysis, (cell.mechanism for cell in analysis.cells)):
        yield Caution(code="unseen-cost", message=message)
