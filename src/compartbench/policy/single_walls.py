"""What a wall around one library alone would cost, by a trace."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

from compartbench.policy.grammar import Policy
from compartbench.policy.placement import Placement
from compartbench.policy.prediction import CrossingCost, show_overhead
from compartbench.policy.published import CHERI_CROSSING, CHERI_SOURCE, show_shares
from compartbench.results.crossings import Trace
from compartbench.units import show

MOST_LISTED = 8


@dataclass(frozen=True)
class SingleWall:
    library: str
    calls: int
    # None without a description.
    bytes: int | None
    # A compartment's own calls to other libraries cross too. A process takes those along.
    cheri_crossings: int


def single_walls(trace: Trace, named: Collection[str]) -> list[SingleWall]:
    """Those that are named, or else the most called, without the C library and its kin."""
    into, both_ways, placement = Counter[str](), Counter[str](), Placement(Policy())
    for call in trace.calls:
        into[call.callee] += call.calls
        crossing = placement.traffic([call]).total()
        both_ways.update({call.caller: crossing, call.callee: crossing})
    is_runtime = {
        name
        for compartment, names in placement.members(trace.names).items()
        for name in names
        if compartment.name.startswith("[")
    }
    candidates = named or [name for name in trace.names if ".so" in name and name not in is_runtime]
    chosen = sorted(candidates, key=lambda name: (-into[name], name))
    return [
        SingleWall(name, into[name], trace.bytes.get(name), both_ways[name])
        for name in (chosen if named else chosen[:MOST_LISTED])
    ]


def _row(wall: SingleWall, trace: Trace, cost: CrossingCost) -> list[str]:
    copied = "-" if wall.bytes is None else show(wall.bytes, "B")
    if not wall.calls:
        return [wall.library, "0", "-", "never called", "-"]
    copying = (wall.bytes or 0) * (trace.byte_cost or 0) / wall.calls
    whole = CrossingCost(cost.mean + copying, cost.low + copying, cost.high + copying, cost.source)
    low, high = (wall.cheri_crossings * each for each in CHERI_CROSSING)
    cheri = f"+{show(low, 'ns')} to {show(high, 'ns')}"
    if trace.cpu:
        cheri = show_shares(low / trace.cpu, high / trace.cpu)
    predicted = show_overhead(wall.calls, whole, trace.cpu)
    return [wall.library, f"{wall.calls:,}", copied, predicted, cheri]


def single_wall_table(trace: Trace, named: Collection[str], cost: CrossingCost) -> list[list[str]]:
    """With its titles. Empty if there is no library to wall."""
    rows = [_row(wall, trace, cost) for wall in single_walls(trace, named)]
    return [["One wall alone", "Calls", "Bytes", "Predicted", "CHERI"], *rows] if rows else []


def single_wall_notes(trace: Trace) -> list[str]:
    notes = [f"CHERI: {CHERI_SOURCE}."]
    if trace.bytes and trace.byte_cost:
        copying = show(trace.byte_cost * 1024, "ns")
        notes.append(f"Bytes are counted where a library has a description, at {copying} a KiB.")
    return notes
