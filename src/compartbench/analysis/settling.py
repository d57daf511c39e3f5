"""How much more measuring would decide an unsure cell."""

import math

from compartbench.analysis.model import Analysis, Cell


def rounds_to_settle(cell: Cell, margin: float) -> int | None:
    """If the effect is as it now seems: until it is within the margin, or clear of zero."""
    each = cell.versus_baseline
    if not each or not each.interval or not each.detectable or each.is_crowded:
        return None
    half_width = math.log(each.interval[1] / each.ratio)
    room = math.log1p(margin) - each.size
    # An interval narrows with the root of the count.
    to_be_same = half_width / room if room > 0 else math.inf
    to_differ = math.log1p(each.detectable) / each.size if each.size else math.inf
    factor = min(to_be_same, to_differ)
    return max(1, math.ceil(each.n * (factor**2 - 1))) if math.isfinite(factor) else None


def seconds_to_settle(analysis: Analysis, cell: Cell) -> float | None:
    rounds = rounds_to_settle(cell, analysis.manifest.margin)
    base = analysis.beside(cell, mechanism=analysis.baseline)
    if not rounds or not cell.seconds or not base or not base.seconds:
        return None
    return rounds * (cell.seconds + base.seconds)
