"""An analysed run, as reports and checks see it."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from compartbench.analysis.containment import Containment, containment
from compartbench.analysis.statistics import Comparison, Samples
from compartbench.experiments.topics import shows
from compartbench.results.model import (
    Caution,
    Difference,
    Manifest,
    MechanismInfo,
    MetricInfo,
    Params,
    ProbeResult,
    Record,
    ScheduleName,
    params_key,
)
from compartbench.results.run import Run
from compartbench.units import show, show_size


@dataclass(frozen=True)
class InTurns:
    """Samples from turns. They share the core's caches, so only their ratios mean anything."""

    totals: Samples
    # As the totals, without their most disturbed slices.
    steady: Samples
    rounds: NDArray[np.int64]


@dataclass(eq=False)
class Cell:
    """The samples of one metric of one experiment, under one mechanism. `values` ran apart."""

    experiment: str
    params: Params
    metric: str
    info: MetricInfo
    mechanism: str
    values: Samples
    rounds: NDArray[np.int64]
    # How many were flagged, whether or not they were then removed.
    outliers: int = 0
    # The typical length of one timed span, and the larger of the clock's step and its cost.
    span: float | None = None
    clock: float | None = None
    in_turns: InTurns | None = None
    # Which samples decide its ratio, and why it took no turns.
    schedule: ScheduleName = "apart"
    apart_because: str = ""
    # By round, where it is known: the share of its elapsed time that other programs did not take.
    own_shares: dict[int, float] = field(default_factory=dict)
    # What one more sample takes, if we know.
    seconds: float | None = None
    versus_baseline: Comparison | None = None
    versus_parent: Comparison | None = None
    # False where it did other work than the baseline: its ratio is then no overhead.
    same_work: bool | None = None
    differences: list[Difference] = field(default_factory=list)
    not_compared: str = ""
    # By round, where each process repeated its work: the trials whose mean is in `values`.
    repeats: dict[int, Samples] = field(default_factory=dict)

    @property
    def trials(self) -> Samples:
        """Every single measurement, in order. Those of one process are not independent."""
        if not self.repeats:
            return self.values
        return np.concatenate([self.repeats.get(number, []) for number in self.rounds.tolist()])

    @property
    def unit(self) -> str:
        return self.info.unit

    @property
    def n(self) -> int:
        return len(self.values)

    @property
    def mean(self) -> float:
        return float(self.values.mean())

    @property
    def sd(self) -> float | None:
        return float(self.values.std(ddof=1)) if self.n > 1 else None

    @cached_property
    def quartiles(self) -> list[float]:
        return [float(value) for value in np.percentile(self.values, [25, 50, 75])]

    @property
    def median(self) -> float:
        return self.quartiles[1]

    @cached_property
    def figure(self) -> tuple[str, str, str]:
        """The same for the cells that are compared with each other."""
        return self.experiment, params_key(self.params), self.metric


@dataclass(frozen=True)
class Denial:
    experiment: str
    params: Params
    metric: str
    mechanism: str
    reason: str


@dataclass(eq=False)
class Analysis:
    run: Run
    outlier_rule: str = "iqr"
    outliers_dropped: bool = False
    # In the order of the manifest's experiments, metrics and mechanisms.
    cells: list[Cell] = field(default_factory=list)
    probes: list[ProbeResult] = field(default_factory=list)
    warnings: list[Caution] = field(default_factory=list)
    denials: list[Denial] = field(default_factory=list)
    # The first failure of each sort in each cell, and how many there were.
    failures: list[tuple[Record, int]] = field(default_factory=list)
    # The first record of each cell that has a time series.
    series: list[Record] = field(default_factory=list)
    # What programs said about their samples, by experiment.
    remarks: dict[str, dict[str, None]] = field(default_factory=dict)
    rounds: int = 0
    runnable: list[float] = field(default_factory=list)
    swapped: int = 0
    # The length of the rounds, and what a hypervisor withheld during them.
    seconds: float = 0
    stolen: float = 0
    nodes: Counter[str] = field(default_factory=Counter)
    # The capabilities that must be blocked.
    required: list[str] = field(default_factory=list)
    # In place of the one that the run began with.
    chosen_baseline: str = ""

    @property
    def manifest(self) -> Manifest:
        return self.run.manifest

    @property
    def baseline(self) -> str:
        return self.chosen_baseline or self.own_baseline

    @property
    def own_baseline(self) -> str:
        return self.manifest.mechanisms[0].name if self.manifest.mechanisms else ""

    @cached_property
    def mechanisms(self) -> dict[str, MechanismInfo]:
        """The baseline comes first."""
        infos = sorted(self.manifest.mechanisms, key=lambda each: each.name != self.baseline)
        return {each.name: each for each in infos}

    @cached_property
    def containment(self) -> list[Containment]:
        return containment(self.manifest, self.probes)

    @cached_property
    def figures(self) -> dict[tuple[str, str, str], list[Cell]]:
        """The cells that stand side by side: one for each mechanism."""
        groups: dict[tuple[str, str, str], list[Cell]] = {}
        for cell in self.cells:
            groups.setdefault(cell.figure, []).append(cell)
        return groups

    def is_headline(self, cell: Cell) -> bool:
        return cell.metric in self.manifest.experiments[cell.experiment].headline

    def beside(self, cell: Cell, *, metric: str = "", mechanism: str = "") -> Cell | None:
        """The cell of the same point with another metric, or under another mechanism."""
        group = self.figures.get((*cell.figure[:2], metric or cell.metric), [])
        return next((c for c in group if c.mechanism == (mechanism or cell.mechanism)), None)

    def shows(self, cell: Cell, topic: str) -> bool:
        return shows(self.manifest, topic, cell.experiment, cell.params, cell.metric)

    def labels(self, mechanism: str) -> list[str]:
        """What must be said beside every figure of a mechanism."""
        info, provenance = self.mechanisms[mechanism], self.manifest.provenance
        origin = []
        if provenance != "measured":
            origin.append(provenance)
        elif not info.verified:
            origin.append("unverified")
        return list(dict.fromkeys([*origin, *self.manifest.labels, *info.labels]))

    def titled(self, mechanism: str) -> str:
        labels = self.labels(mechanism)
        return f"{mechanism} ({', '.join(labels)})" if labels else mechanism

    def show_param(self, experiment: str, name: str, value: float | str) -> str:
        info = self.manifest.experiments.get(experiment)
        kind = info.param_types.get(name) if info else None
        if isinstance(value, str):
            return value
        if kind == "size":
            return show_size(value)
        if kind == "share":
            return f"{value * 100:g}%"
        return show(value, "ns") if kind == "duration" else f"{value:,}"

    @cached_property
    def varying(self) -> dict[str, set[str]]:
        """By experiment, the parameters that have several values."""
        first: dict[tuple[str, str], object] = {}
        varying: dict[str, set[str]] = {}
        for cell in self.cells:
            for name, value in cell.params.items():
                if first.setdefault((cell.experiment, name), value) != value:
                    varying.setdefault(cell.experiment, set()).add(name)
        # A count of iterations that follows from the other parameters tells nothing apart.
        points = {(cell.experiment, cell.figure[1]): cell.params for cell in self.cells}
        alike = Counter((key[0], params_key(p | {"iterations": 0})) for key, p in points.items())
        for experiment in varying.keys() - {key[0] for key, count in alike.items() if count > 1}:
            varying[experiment].discard("iterations")
        return varying

    def show_params(self, experiment: str, params: Params, every: bool = False) -> str:
        """Without `every`, only those that tell this run's cells apart."""
        shown = []
        for name, value in params.items():
            if every or name in ("size", "kind", *self.varying.get(experiment, ())):
                text = self.show_param(experiment, name, value)
                speaks = name == "size" or (isinstance(value, str) and value not in ("yes", "no"))
                shown.append(text if speaks and not every else f"{name} {text}")
        return ", ".join(shown)

    def name(self, cell: Cell) -> str:
        """Such as `pipe round trip (1 KiB)`."""
        metric = "" if cell.metric == "time" else f" {cell.metric.replace('_', ' ')}"
        params = self.show_params(cell.experiment, cell.params)
        return f"{cell.experiment}{metric}{f' ({params})' if params else ''}"
