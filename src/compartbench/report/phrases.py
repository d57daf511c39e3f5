"""How ratios and verdicts are worded, in every format."""

from collections.abc import Sequence

from compartbench.analysis.model import Cell
from compartbench.analysis.statistics import Comparison
from compartbench.report.document import Tone, Toned
from compartbench.results.model import ProbeResult
from compartbench.units import three_digits

TONES: dict[str | None, Tone] = {"worse": "bad", "better": "good", "same": "", "unsure": "unsure"}


def number(ratio: float) -> str:
    return f"{ratio:.3f}" if 0.9 < ratio < 1.1 else three_digits(ratio)


def ratio(comparison: Comparison | None) -> str:
    return f"{number(comparison.ratio)}\N{MULTIPLICATION SIGN}" if comparison else "-"


def interval(comparison: Comparison | None) -> str:
    bounds = comparison.interval if comparison else None
    return " to ".join(map(number, bounds)) if bounds else "-"


def share(fraction: float) -> str:
    return f"{fraction:.1%}" if fraction < 0.1 else f"{fraction:,.0%}"


def verdict(comparison: Comparison | None) -> Toned:
    if not comparison or not comparison.verdict:
        return Toned("-", "muted")
    reach = f" (could find {share(comparison.detectable)})" if comparison.detectable else ""
    return Toned(comparison.verdict + reach, TONES[comparison.verdict])


OTHER_WORK = Toned("other work", "bad")


def verdict_on(cell: Cell) -> Toned:
    return OTHER_WORK if cell.same_work is False else verdict(cell.versus_baseline)


def schedule(comparison: Comparison | None) -> str:
    """With the number of pairs, which for turns is not that of the absolute figures."""
    if not comparison:
        return "-"
    return f"turns ({comparison.n:,})" if comparison.schedule == "turns" else "apart"


def probe_label(result: ProbeResult) -> str:
    values = ", ".join(map(str, result.params.values()))
    return f"{result.probe} ({values})" if values else result.probe


def listing(items: Sequence[str], word: str = "and") -> str:
    return f" {word} ".join([", ".join(items[:-1]), items[-1]] if len(items) > 1 else items)


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"
