"""A trace in a few lines."""

from collections import Counter

from compartbench.results.crossings import Trace
from compartbench.units import three_digits


def headline(trace: Trace) -> str:
    if trace.saw_nothing:
        return "The tracer could see nothing, so the number of crossings is unknown."
    work = ""
    if trace.units:
        work = f": {three_digits(trace.total / trace.units)} per {trace.unit}"
    left_out = f" Left out: {trace.left_out}." if trace.left_out else ""
    return f"{trace.total:,} calls between {len(trace.names)} libraries{work}.{left_out}"


def calls_by_pair(trace: Trace) -> Counter[tuple[str, str]]:
    pairs: Counter[tuple[str, str]] = Counter()
    for call in trace.calls:
        pairs[call.caller, call.callee] += call.calls
    return pairs
