"""Overhead, as crossings times the cost of one."""

import math
import re
import statistics
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from compartbench.errors import InputError, unknown
from compartbench.experiments.topics import shows
from compartbench.policy.grammar import Policy
from compartbench.policy.placement import Placement
from compartbench.results.crossings import Trace
from compartbench.results.folder import read_manifest, read_rounds
from compartbench.results.load import mean_other_tasks
from compartbench.units import parse_seconds, show, three_digits

ASSUMPTIONS = (
    "Every crossing costs the same, whatever its arguments, and as much as in a tight loop.",
    "The program does the same work as when it was traced, and is limited by the processor.",
    "Overhead is the added time over the traced CPU time; a cost from another machine needs "
    "that machine's time as well.",
    "A measured cost's range is widened to what real programs have paid: from 0.75 to 2.5 times "
    "the cost in a loop. Calls that the trace cannot see are free.",
)
# A slowed server must wake its client, and crossings evict what the program had in the caches.
IN_A_REAL_PROGRAM = (0.75, 2.5)


@dataclass(frozen=True)
class CrossingCost:
    """Nanoseconds that a call and its return take longer when they cross a boundary."""

    mean: float
    low: float
    high: float
    source: str
    timed_in_a_loop: bool = False

    @property
    def likely(self) -> tuple[float, float]:
        """The range that a real program is likely to pay."""
        least, most = IN_A_REAL_PROGRAM if self.timed_in_a_loop else (1, 1)
        return self.low * least, self.high * most

    def __str__(self) -> str:
        text = show(self.mean, "ns")
        if self.low != self.high:
            text += f" ({show(self.low, 'ns')} to {show(self.high, 'ns')})"
        return f"{text}, {self.source}"


def _measured(samples: Sequence[float], source: str) -> CrossingCost:
    from scipy.special import stdtrit

    mean, count = statistics.fmean(samples), len(samples)
    margin = float(stdtrit(count - 1, 0.975)) * statistics.stdev(samples) / math.sqrt(count)
    low, high = mean - margin, mean + margin
    return CrossingCost(
        max(mean, 0),
        max(low, 0),
        max(high, 0),
        f"{source}; 95% interval, n = {count}",
        timed_in_a_loop=True,
    )


def own_cost(trace: Trace) -> CrossingCost | None:
    if len(trace.system_call_pairs) < 2:
        return None
    source = "two getpid calls where the trace was made, the least that process isolation costs"
    return _measured(trace.system_call_pairs, source)


def measured_costs(folder: Path) -> dict[str, CrossingCost]:
    """For each library mechanism of a run: its empty call less its parent's, round by round."""
    manifest = read_manifest(folder)
    mechanisms = manifest.mechanisms
    times: dict[str, dict[tuple[int, str], float]] = defaultdict(dict)
    runnable = []
    for each in read_rounds(folder):
        if each.runnable is not None:
            runnable.append(each.runnable)
        for record in each.records:
            is_empty_call = shows(manifest, "empty-call", record.experiment, record.params, "time")
            if is_empty_call and record.status == "ok" and "time" in record.values:
                times[record.mechanism][each.round, str(record.params)] = record.values["time"]
    caveat = ", on a loaded machine, so it may be too high" if mean_other_tasks(runnable) else ""
    costs = {}
    for mechanism in mechanisms[1:]:
        base = mechanism.parent if times.get(mechanism.parent or "") else mechanisms[0].name
        own, other = times[mechanism.name], times[base or ""]
        added = [time - other[key] for key, time in own.items() if key in other]
        if mechanism.scope == "library" and not mechanism.is_control and len(added) > 1:
            labels = "".join(f" ({label})" for label in mechanism.labels)
            source = f"the call experiment under {mechanism.name}{labels}, less {base}{caveat}"
            costs[mechanism.name] = _measured(added, source)
    return costs


def parse_time(option: str, text: str) -> float:
    """Nanoseconds. A bare number could be meant as either those or seconds."""
    try:
        nanoseconds = parse_seconds(text) * 1e9
    except ValueError as error:
        raise InputError(f"{option}: {error}") from None
    if not text.strip()[-1].isalpha():
        raise InputError(f"{option}: give '{text}' a unit, such as {text.strip()}ns")
    if not 0 < nanoseconds < 1e18:
        raise InputError(f"{option}: '{text}' must be above zero, and below 30 years")
    return nanoseconds


def _from_run(folder: Path, mechanism: str) -> CrossingCost:
    costs = measured_costs(folder)
    if not costs:
        raise InputError(
            f"--cost: {folder} has no rounds of `call` with size 0 under a library mechanism. "
            "Make some with: compartbench run -e call -m native,MECHANISM"
        )
    if not mechanism and len(costs) > 1:
        raise InputError(f"--cost: choose with {folder}:MECHANISM, from {', '.join(costs)}")
    if mechanism and mechanism not in costs:
        raise InputError(f"--cost: {unknown('library mechanism', mechanism, costs)}")
    return costs[mechanism or next(iter(costs))]


def parse_cost(text: str) -> CrossingCost:
    """`200ns`, `150ns..250ns`, `RUN` or `RUN:MECHANISM`."""
    if (Path(text) / "manifest.json").exists():
        return _from_run(Path(text), "")
    if not re.match(r"\s*-?\.?\d", text) or ":" in text or "/" in text:
        folder, colon, mechanism = text.rpartition(":")
        return _from_run(Path(folder), mechanism) if colon else _from_run(Path(text), "")
    ends = sorted(parse_time("--cost", end) for end in text.split("..", 1))
    return CrossingCost(statistics.fmean(ends), ends[0], ends[-1], "given by hand")


@dataclass(frozen=True)
class Score:
    policy: str
    compartments: int
    crossings: int


def scores(trace: Trace, policies: Mapping[str, Policy]) -> list[Score]:
    """Those of no policy and of the built-in one, then the given ones."""
    found = [Score("no policy", len(trace.names), trace.total)]
    for name, policy in {"default": Policy(), **policies}.items():
        placement = Placement(policy)
        crossings = placement.traffic(trace.calls).total()
        found.append(Score(name, len(placement.members(trace.names)), crossings))
    # A trace from CheriBSD never held the calls that its policy let through.
    return found[1:] if trace.source == "kdump" else found


def percent(share: float) -> str:
    return f"{three_digits(100 * share)}%"


def show_overhead(crossings: int, cost: CrossingCost, cpu: float | None) -> str:
    """As a share of the program's time, or as added time where that is not known."""
    mean, low, high = (
        percent(crossings * each / cpu) if cpu else show(crossings * each, "ns")
        for each in (cost.mean, *cost.likely)
    )
    return f"+{mean}" if low == high else f"+{mean} ({low} to {high})"


def show_time(cpu: float, trace: Trace) -> str:
    each = f" per {trace.unit}" if trace.units else ""
    return f"CPU time without compartments: {show(cpu / (trace.units or 1), 'ns')}{each}."


def score_table(
    trace: Trace, found: Sequence[Score], costs: Mapping[str, CrossingCost]
) -> tuple[list[str], list[list[str]]]:
    """Column titles and rows. `costs` is by the title of its column."""
    columns = ["Policy", "Compartments", "Crossings"]
    if trace.units:
        columns.append(f"Per {trace.unit}")
    rows = [
        [
            score.policy,
            f"{score.compartments:,}",
            f"{score.crossings:,}",
            *([three_digits(score.crossings / trace.units)] if trace.units else []),
            *(show_overhead(score.crossings, cost, trace.cpu) for cost in costs.values()),
        ]
        for score in found
    ]
    return [*columns, *costs], rows
