"""Decides whether overheads have grown, or containment has weakened, from one run to another."""

import math
from dataclasses import dataclass, field
from typing import Literal

from scipy.special import stdtr

from compartbench.analysis import guards
from compartbench.analysis.model import Analysis, Cell
from compartbench.analysis.statistics import FEWEST_FOR_VERDICT, Comparison, holm
from compartbench.errors import InputError
from compartbench.results.model import ProbeResult, params_key, point_label
from compartbench.results.run import Run

# A program's resident size shifts from run to run, with how its files lie in the page cache.
# All the samples of one run share that shift, so their spread does not show it.
MEMORY_NOISE = 512 << 10


@dataclass
class Change:
    """One cell of both runs."""

    old: Cell
    new: Cell
    # The new ratio to the baseline over the old one, turned so that above 1 is worse.
    growth: Comparison | None
    status: Literal["grown", "within", "undecided"] = "undecided"


@dataclass
class Gate:
    old: Analysis
    new: Analysis
    limit: float
    changes: list[Change]
    probes: list[tuple[ProbeResult, ProbeResult]]
    only_old: list[str]
    only_new: list[str]
    notes: list[str]
    # What fails it whatever the times say.
    breaches: list[str] = field(default_factory=list)
    # Whether what is undecided fails too.
    strict: bool = False
    max_overhead: float | None = None
    ceilings: list[guards.Ceiling] = field(default_factory=list)

    def having(self, status: str) -> list[Change]:
        return [change for change in self.changes if change.status == status]

    @property
    def weakened(self) -> list[tuple[ProbeResult, ProbeResult]]:
        return [
            (old, new)
            for old, new in self.probes
            if old.outcome == "contained" and new.outcome != "contained"
        ]

    @property
    def failures(self) -> list[str]:
        found = []
        if grown := len(self.having("grown")):
            found.append(f"{grown} of the overheads grew by more than {self.limit * 100:g}%")
        if self.weakened:
            found.append(f"{len(self.weakened)} of the probes that were contained no longer are")
        if self.changes and len(self.having("undecided")) == len(self.changes):
            found.append("no cell could be decided: measure more rounds, or raise --fail-over")
        if not self.changes and (_overheads(self.old) or not self.probes):
            found.append("the runs have no overhead in common, so nothing could be decided")
        elif self.strict and (undecided := len(self.having("undecided"))):
            found.append(f"{undecided} of the overheads are undecided, and --strict is given")
        return [*found, *self.breaches, *self._over_the_ceiling()]

    def _over_the_ceiling(self) -> list[str]:
        if self.max_overhead is None:
            return []
        limit, statuses = f"{self.max_overhead * 100:g}%", [each.status for each in self.ceilings]
        over = dict.fromkeys(c.cell.mechanism for c in self.ceilings if c.status == "over")
        if over:
            return [f"the overhead of {', '.join(over)} is over {limit}"]
        if "within" not in statuses or (self.strict and "undecided" in statuses):
            return [f"the new run does not show that the overhead is within {limit}"]
        return []


def growth(old: Cell, new: Cell) -> Comparison | None:
    """Compares ratios, never times, so the runs may come from unlike machines."""
    before, after = old.versus_baseline, new.versus_baseline
    if not before or not after:
        return None
    factor = math.exp(max(-400, min(400, math.log(after.ratio) - math.log(before.ratio))))
    change = Comparison(
        "", min(before.n, after.n), factor if new.info.better == "lower" else 1 / factor
    )
    if before.error is not None and after.error is not None:
        change.error = math.hypot(before.error, after.error)
        # Welch and Satterthwaite's degrees of freedom.
        spread = before.error**4 / before.degrees + after.error**4 / after.degrees
        change.degrees = change.error**4 / spread if spread else change.n - 1
    return change


def _p_of_excess(change: Comparison, limit: float) -> float:
    """Small when the growth is surely over the limit, and near 1 when it is surely under."""
    excess = math.log(change.ratio) - math.log1p(limit)
    if not change.error:
        return float(excess <= 0)
    return float(stdtr(change.degrees, -excess / change.error))


def _least_growth(change: Change, limit: float) -> float:
    is_memory = change.old.unit == "B" and change.old.median > 0
    return max(limit, MEMORY_NOISE / change.old.median) if is_memory else limit


def _decide(changes: list[Change], limit: float) -> None:
    judged = [(c, c.growth) for c in changes if c.growth and c.growth.n >= FEWEST_FOR_VERDICT]
    # Doubled, so that both decisions agree with the two-sided 95% intervals that are shown.
    grown = holm([2 * _p_of_excess(each, _least_growth(c, limit)) for c, each in judged])
    for (change, each), significant in zip(judged, grown, strict=True):
        if significant:
            change.status = "grown"
        elif each.interval and each.interval[1] <= 1 + limit:
            change.status = "within"


def _overheads(analysis: Analysis) -> dict[tuple[str, ...], Cell]:
    """A rate repeats its time, and the control has no overhead but noise."""
    return {
        (*cell.figure, cell.mechanism): cell
        for cell in analysis.cells
        if cell.mechanism != analysis.baseline
        and not (analysis.mechanisms[cell.mechanism].is_control or cell.info.rate_of)
    }


def _probes(analysis: Analysis) -> dict[tuple[str, ...], ProbeResult]:
    return {(p.probe, params_key(p.params), p.mechanism): p for p in analysis.probes}


def _only_in(ours: Analysis, theirs: Analysis) -> list[str]:
    cells, probes = _overheads(theirs), _probes(theirs)
    return [
        f"{ours.manifest.label(cell.experiment, cell.params)} {cell.metric} under {cell.mechanism}"
        for key, cell in _overheads(ours).items()
        if key not in cells
    ] + [
        f"probe {point_label(probe.probe, probe.params)} under {probe.mechanism} ({probe.outcome})"
        for key, probe in _probes(ours).items()
        if key not in probes
    ]


def _notes(old: Analysis, new: Analysis) -> list[str]:
    notes = []
    before, after = old.manifest.host, new.manifest.host
    unlike = [
        f"{name} was {before[name]}, and is {after[name]}"
        for name in before
        if name != "User id" and after.get(name, before[name]) != before[name]
    ]
    if unlike:
        facts = "; ".join(unlike)
        notes.append(f"The runs come from unlike machines, which may change an overhead: {facts}.")
    if old.manifest.access != new.manifest.access:
        notes.append("The runs have different access profiles.")
    for side in (old, new):
        if codes := ", ".join(dict.fromkeys(warning.code for warning in side.warnings)):
            notes.append(f"{side.run.folder} has warnings: {codes}.")
    return notes


def compare(
    old: Analysis,
    new: Analysis,
    limit: float,
    *,
    strict: bool = False,
    required: bool = False,
    max_overhead: float | None = None,
) -> Gate:
    """With `required`, a mechanism must block the capabilities that `new` requires."""
    before, after = _overheads(old), _overheads(new)
    if before and after and old.baseline != new.baseline:
        raise InputError(
            f"the runs have different baselines, '{old.baseline}' and '{new.baseline}', "
            "so their overheads cannot be compared"
        )
    shared = [(cell, after[key]) for key, cell in before.items() if key in after]
    changes = [Change(*cells, growth(*cells)) for cells in shared]
    _decide(changes, limit)
    probed = _probes(new)
    probes = [(probe, probed[key]) for key, probe in _probes(old).items() if key in probed]
    only_old, only_new = _only_in(old, new), _only_in(new, old)
    gate = Gate(old, new, limit, changes, probes, only_old, only_new, _notes(old, new))
    for guard in (guards.vanished, guards.other_work, guards.wider_access):
        gate.breaches += guard(old, new)
    gate.breaches += guards.unmet_requirements(new) if required else []
    gate.strict, gate.max_overhead = strict, max_overhead
    gate.ceilings = [] if max_overhead is None else guards.ceilings(new, max_overhead, required)
    return gate


def matching_runs(old: Run, new: Run) -> list[tuple[Run, Run]]:
    """An import may hold several runs. Each is held to its namesake, with its own baseline."""
    before, after = ({part.part: part for part in run.parts()} for run in (old, new))
    if before.keys() != after.keys():
        held = (
            f"{run.folder} holds " + (", ".join(map(str, parts)) if len(parts) > 1 else "one run")
            for run, parts in ((old, before), (new, after))
        )
        raise InputError(
            f"the folders do not hold the same runs: {'; '.join(held)}. "
            "Import each run into a folder of its own, and compare those"
        )
    return [(before[name], after[name]) for name in before]
