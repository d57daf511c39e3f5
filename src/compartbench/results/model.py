"""What a run folder holds. docs/formats.md is the reference; fields are only ever added."""

import json
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from compartbench.results.isolation import LibraryUse
from compartbench.units import show_duration

FORMAT = 1
# The nanoseconds between a record's readings, where they have no gap.
READING_INTERVAL = 250_000_000
# Where a mechanism changes elapsed time over CPU time by more than this, as a logarithm, it waits
# or uses more cores, and the CPU times from turns say nothing about elapsed time.
MOST_STRETCH = 0.1
Params = dict[str, int | float | str]
ScheduleName = Literal["turns", "apart"]


def params_key(params: Mapping[str, object]) -> str:
    return json.dumps(params, sort_keys=True)


def point_label(
    name: str, params: Mapping[str, object], types: Mapping[str, str] | None = None
) -> str:
    """`types` tell which parameters are durations, and so are stored as nanoseconds."""
    words = [name]
    for key, value in params.items():
        if types and types.get(key) == "duration" and isinstance(value, int | float):
            value = show_duration(value)
        words.append(f"{key}={value}")
    return " ".join(words)


class CellKey(NamedTuple):
    """Names a cell: one experiment, with one value for each parameter, under one mechanism."""

    experiment: str
    params: str
    mechanism: str

    @property
    def point(self) -> tuple[str, str]:
        """The same for the cells that are compared with each other."""
        return self.experiment, self.params


class Stored(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class Fact(Stored):
    name: str
    value: str
    command: str


class Skipped(Stored):
    what: str
    reason: str


class Caution(Stored):
    code: str
    message: str


class Difference(Stored):
    """One way in which a command's work inside a wall was not its work outside."""

    what: str
    # The options that mend it, where there are any.
    remedy: str = ""


def in_words(differences: Sequence[Difference]) -> str:
    text = "; ".join(each.what for each in differences)
    remedies = " ".join(dict.fromkeys(each.remedy for each in differences if each.remedy))
    return f"{text}. To mend it, add: {remedies}" if remedies else f"{text}."


class MetricInfo(Stored):
    unit: str
    better: Literal["lower", "higher"] = "lower"
    description: str = ""
    called: str = ""
    source: str = "program"
    moves: str | None = None
    rate_of: str | None = None
    headline: bool = False


class TopicInfo(Stored):
    """Which of a workload's figures show a topic. With neither field, all do."""

    metric: str | None = None
    when: dict[str, list[int | float | str]] = {}


class ExperimentInfo(Stored):
    description: str = ""
    param_types: dict[str, str] = {}
    metrics: dict[str, MetricInfo]
    shows: dict[str, TopicInfo] | None = None

    @cached_property
    def headline(self) -> list[str]:
        """The metrics that the experiment is about: those that it names, or else its first."""
        named = [name for name, metric in self.metrics.items() if metric.headline]
        return named or list(self.metrics)[:1]

    @cached_property
    def tested(self) -> set[str]:
        """The headline metrics, with its time in place of a rate."""
        return {self.metrics[name].rate_of or name for name in self.headline}

    def metric_from(self, source: str) -> str:
        return next((name for name, each in self.metrics.items() if each.source == source), "")


class MechanismInfo(Stored):
    name: str
    description: str = ""
    parent: str | None = None
    scope: str = "process"
    is_control: bool = False
    # Its hardware was emulated, so it has probes and no cost.
    is_emulated: bool = False
    verified: bool = False
    labels: list[str] = []
    notes: list[str] = []
    # What its figures leave out.
    caveat: str = ""
    evidence: list[str] = []
    version: str = ""
    compiler: str = ""
    launcher: str = ""
    launch: str = ""
    # The launch of the user's command, where it can run without the workspace.
    prefix: str = ""
    # Of a stack, outermost first.
    layers: list[str] = []
    unavailable: list[str] = []
    # In an import of several runs, the one that it is from.
    part: str = ""


class _OfCell(Stored):
    experiment: str
    params: Params
    mechanism: str

    @property
    def key(self) -> CellKey:
        return CellKey(self.experiment, params_key(self.params), self.mechanism)


class PlannedCell(_OfCell):
    iterations: int | None = None
    checksum: int | None = None
    # From a separate, untimed pass.
    counts: dict[str, float] = {}
    schedule: ScheduleName = "apart"
    apart_because: str = ""
    long_turns: bool = False
    # Whether it did what the baseline did. None where nothing compared the two.
    same_work: bool | None = None
    differences: list[Difference] = []
    # Those that --isolate put behind a wall.
    libraries: list[LibraryUse] = []
    # Why `same_work` is None, for a user's command.
    not_compared: str = ""
    # Limits, cores or a user that are not the baseline's, and were not seen to change the work.
    other_surroundings: list[str] = []


class Record(_OfCell):
    """One launched process. Only status `ok` is a sample."""

    status: Literal["ok", "failed", "timeout", "wrong-checksum", "unproven"] = "ok"
    # Factories, because pydantic's copy of a plain default costs more than parsing the record.
    values: dict[str, float] = Field(default_factory=dict)
    # From turns: the values as they would be without their most disturbed slices.
    steady: dict[str, float] = Field(default_factory=dict)
    proof: Literal["in-process", "witness", "none"] = "none"
    iterations: int | None = None
    wall: int | None = None
    # The part of `wall` that it waited for a processor which others held, if we know.
    queued: int | None = None
    clock_cost: float | None = None
    clock_step: float | None = None
    spans: dict[str, float] = Field(default_factory=dict)
    series: list[dict[str, float]] = Field(default_factory=list)
    # Unix times on the target (rest, launch, start, stop), and its clock's lead (clock_ahead).
    markers: dict[str, int] = Field(default_factory=dict)
    # Temperature and frequency, each with its time since the marker `start`.
    readings: list[dict[str, float]] = Field(default_factory=list)
    denied: dict[str, str] = Field(default_factory=dict)
    warnings: list[Caution] = Field(default_factory=list)
    detail: str = ""
    output: str = ""

    @property
    def own_share(self) -> float | None:
        """Of `wall`, the share that other programs did not take."""
        if self.queued is None or not self.wall or not 0 <= self.queued < self.wall:
            return None
        return 1 - self.queued / self.wall


class Round(Stored):
    round: int = Field(ge=0, lt=2**63)
    attempt: int = 1
    node: str = ""
    seconds: float = 0
    runnable: float | None = None
    swapped: int | None = None
    stolen: float | None = None
    # Of the trials that ran apart, and of those that took turns.
    records: list[Record]
    turns: list[Record] = Field(default_factory=list)


class ProbeInfo(Stored):
    description: str = ""
    group: str = ""
    cwe: list[int] = []
    # Empty for a probe that is no route to a capability. Early runs store neither field.
    capability: str | None = None
    route: str = ""
    shows: dict[str, TopicInfo] | None = None


class ProbeResult(Stored):
    probe: str
    params: Params
    mechanism: str
    outcome: Literal["exposed", "contained", "not_applicable", "error"]
    evidence: str
    # The parts of the outcome, for a probe that asks several questions.
    answers: dict[str, bool] = {}
    regions: list[str] = []
    output: str = ""
    # Under a defence that works by chance: how many of the tries it stopped. None for one try.
    tries: int = Field(default=1, ge=1)
    caught: int | None = None
    # Those of them that were stopped only after the access, before the marker could leave.
    caught_late: int = 0

    @property
    def rate(self) -> float | None:
        return None if self.caught is None else self.caught / self.tries


class Manifest(Stored):
    format: int = FORMAT
    created: str
    provenance: str = "measured"
    paired: bool = True
    repeat: str = ""
    study: dict[str, Any] = {}
    seed: int = 0
    quick: bool = False
    target: str = ""
    labels: list[str] = []
    notes: list[str] = []
    margin: float = 0.02
    access: dict[str, Any] = {}
    versions: dict[str, str] = {}
    host: dict[str, str] = {}
    # Of the whole machine, as `runnable` in a round is.
    cores: int | None = Field(default=None, ge=1)
    facts: list[Fact] = []
    definitions: str = ""
    binaries: dict[str, str] = {}
    mechanisms: list[MechanismInfo]
    experiments: dict[str, ExperimentInfo] = {}
    probes: dict[str, ProbeInfo] = {}
    # The built-in probes that there were. A run is not blamed for lacking a later one.
    known_probes: list[str] | None = None
    cells: list[PlannedCell] = []
    failures: list[Record] = []
    skipped: list[Skipped] = []
    warnings: list[Caution] = []
    setup_seconds: float = 0
    measuring_seconds: float = 0
    attempts: int = 1
    stopped: str | None = None
    # How many lines each file had when the run ended.
    lines: dict[str, int] = {}

    def label(self, experiment: str, params: Params) -> str:
        info = self.experiments.get(experiment)
        return point_label(experiment, params, info.param_types if info else None)
