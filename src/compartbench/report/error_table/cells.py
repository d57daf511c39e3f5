"""How the table's cells are worded."""

import math
from collections.abc import Sequence

from compartbench.analysis.error_table import Share, Stops
from compartbench.analysis.statistics import Comparison
from compartbench.report.document import Tone, Toned
from compartbench.results.model import ProbeResult

NOTHING = Toned("-", "muted")
# Memory is shown to a tenth, so its interval may be wider than the margin.
MEMORY_MARGIN = 0.05
_TONES: dict[str, Tone] = {"yes": "good", "100%": "good", "no": "muted"}


def worded(word: str, mark: str = "") -> Toned:
    return Toned(word + mark, "unsure" if mark else _TONES.get(word, "mixed"))


def whole_percent(fraction: float) -> int:
    """Halves go up, and 100 means all."""
    return 100 if fraction >= 1 else min(math.floor(100 * fraction + 0.5), 99)


def _late(results: Sequence[ProbeResult]) -> str:
    return "*" if any(each.caught_late for each in results) else ""


def stops_cell(stops: Stops, by_chance: bool = False) -> Toned:
    if stops.rate is None:
        return NOTHING
    tried, mark = len(stops.judged), "?" if stops.unjudged else ""
    if not stops.rate:
        return worded("no", mark)
    if by_chance:
        return worded(f"{whole_percent(stops.rate)}%{_late(stops.judged)}", mark)
    is_all = stops.contained == tried and not mark
    return worded(("yes" if is_all else f"{stops.contained}/{tried}") + _late(stops.judged), mark)


def probe_cell(result: ProbeResult) -> Toned:
    if result.caught:
        text = f"{result.caught}/{result.tries}{_late([result])}"
        return Toned(text, "good" if result.rate == 1 else "mixed")
    return stops_cell(Stops([result], []))


def is_decided(cost: Comparison, margin: float) -> bool:
    """Whether it is known to differ from 1, or is known to within the margin."""
    if cost.ratio == 1 and cost.error == 0:
        return True
    if not cost.interval or not cost.has_enough_samples:
        return False
    low, high = cost.interval
    return not low <= 1 <= high or high / cost.ratio <= 1 + margin


def cost_cell(cost: Comparison | None, margin: float, decimals: int) -> Toned:
    if not cost:
        return NOTHING
    number = f"{cost.ratio:.{decimals if cost.ratio < 9.95 else 0}f}"
    if is_decided(cost, margin):
        return Toned(f"{number}\N{MULTIPLICATION SIGN}", "")
    return Toned(f"{number}?", "unsure")


def share_cell(share: Share | None, unit: str) -> Toned:
    if not share:
        return NOTHING
    text = f"{whole_percent(share.value)}{unit}"
    return Toned(text, "") if share.is_complete else Toned(f"{text}?", "unsure")


def published_share(ends: Sequence[int], unit: str) -> Toned:
    dash = "\N{EN DASH}" if unit else "-"
    return Toned(dash.join(map(str, ends)) + unit, "") if ends else NOTHING
