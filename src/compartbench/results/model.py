"""What a run folder holds. docs/formats.md is the reference; fields are only ever added."""

import json
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

FORMAT = 1
# The nanoseconds between a record's readings, where they have no gap.
READING_INTERVAL = 250_000_000
Params = dict[str, int | float | str]


def params_key(params: Mapping[str, object]) -> str:
    return json.dumps(params, sort_keys=True)


def point_label(name: str, params: Mapping[str, object]) -> str:
    return " ".join([name, *(f"{key}={value}" for key, value in params.items())])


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


class MetricInfo(Stored):
    unit: str
    better: Literal["lower", "higher"] = "lower"
    description: str = ""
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


class MechanismInfo(Stored):
    name: str
    description: str = ""
    parent: str | None = None
    scope: str = "process"
    is_control: bool = False
    verified: bool = False
    labels: list[str] = []
    notes: list[str] = []
    evidence: list[str] = []
    version: str = ""
    compiler: str = ""
    launcher: str = ""
    launch: str = ""
    # Of a stack, outermost first.
    layers: list[str] = []
    unavailable: list[str] = []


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
    # Whether it did what the baseline did. None where nothing compared the two.
    same_work: bool | None = None
    differences: list[Difference] = []


class Record(_OfCell):
    """One launched process. Only status `ok` is a sample."""

    status: Literal["ok", "failed", "timeout", "wrong-checksum", "unproven"] = "ok"
    # Factories, because pydantic's copy of a plain default costs more than parsing the record.
    values: dict[str, float] = Field(default_factory=dict)
    proof: Literal["in-process", "witness", "none"] = "none"
    iterations: int | None = None
    wall: int | None = None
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


class Round(Stored):
    round: int = Field(ge=0, lt=2**63)
    attempt: int = 1
    node: str = ""
    seconds: float = 0
    runnable: float | None = None
    swapped: int | None = None
    stolen: float | None = None
    records: list[Record]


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
    regions: list[str] = []
    output: str = ""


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
    facts: list[Fact] = []
    definitions: str = ""
    binaries: dict[str, str] = {}
    mechanisms: list[MechanismInfo]
    experiments: dict[str, ExperimentInfo] = {}
    probes: dict[str, ProbeInfo] = {}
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
