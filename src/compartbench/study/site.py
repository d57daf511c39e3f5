"""The state of a study on its target: the host, the mechanisms as set up there, and the cells."""

from dataclasses import dataclass, field
from typing import Any

from compartbench.experiments.model import Experiment
from compartbench.experiments.params import Params
from compartbench.mechanisms.model import UNCONFINED, Mechanism
from compartbench.mechanisms.template import Values
from compartbench.results.model import Caution, MechanismInfo, Record, point_label
from compartbench.study.model import Access, Study
from compartbench.targets.host import Host
from compartbench.targets.workspace import CANARY, Workspace


@dataclass(eq=False)
class Setup:
    """A mechanism on one target."""

    mechanism: Mechanism
    # Its tools, settings and launcher, as placeholders.
    own: dict[str, str] = field(default_factory=dict)
    # Why it cannot be used here.
    problem: str | None = None
    # What the proof's sights show with no mechanism.
    outside: list[str] = field(default_factory=list)
    # For the control: the name of the baseline.
    mirrors: str | None = None
    info: MechanismInfo = field(init=False)

    def __post_init__(self) -> None:
        shown = {"name", "description", "parent", "scope", "labels", "notes"}
        self.info = MechanismInfo(**self.mechanism.model_dump(include=shown))

    @property
    def name(self) -> str:
        return self.info.name


@dataclass(eq=False)
class Cell:
    """One experiment, with one value for each parameter, under one mechanism."""

    experiment: Experiment
    params: Params
    setup: Setup
    most_rounds: int | None = None
    iterations: int | None = None
    checksum: int | None = None
    # Set by a kind's `prepare` to take the cell out: it cannot run, or it went wrong.
    skip: str | None = None
    failure: Record | None = None
    # Whatever else its kind needs to remember.
    kept: dict[str, Any] = field(default_factory=dict)

    @property
    def label(self) -> str:
        return f"{point_label(self.experiment.name, self.params)} under {self.setup.name}"

    def record(self, **fields: Any) -> Record:
        return Record(
            experiment=self.experiment.name, params=self.params, mechanism=self.setup.name, **fields
        )


@dataclass(eq=False)
class Site:
    study: Study
    workspace: Workspace
    host: Host
    compiler: str
    access: Access
    unconfined: Setup = field(default_factory=lambda: Setup(UNCONFINED))
    cautions: list[Caution] = field(default_factory=list)
    # The SHA-256 of each binary, by its path in the workspace or, for a user's, on the target.
    binaries: dict[str, str] = field(default_factory=dict)
    # What has been built, or tried: None, or the compiler's complaint.
    built: dict[str, str | None] = field(default_factory=dict)
    # An instrument may need longer samples than the study asks for.
    least_sample_time: float = 0

    @property
    def root(self) -> str:
        return self.workspace.root

    @property
    def scratch(self) -> str:
        return f"{self.root}/scratch"

    def cores(self, placement: str) -> list[int]:
        """The last ones, because interrupts and daemons favour the first."""
        return {"one-core": self.host.cores[-1:], "two-cores": self.host.cores[-2:]}.get(
            placement, []
        )

    def values(self, setup: Setup, **overrides: str) -> Values:
        """Everything that a mechanism's templates can name."""
        access = self.access
        return {
            "arch": self.host.arch,
            "root": self.root,
            "bin": f"{self.root}/bin",
            "scratch": self.scratch,
            "directory": self.scratch,
            "state": f"{self.root}/state/0",
            "canary": f"{self.root}/{CANARY}",
            "id": "ID",
            "read": [*self.host.system_paths, f"{self.root}/bin", *access.read],
            "write": [self.scratch, *access.write],
            "network": bool(access.network),
            "any_port": bool(access.network) and not access.ports,
            "ports": [str(port) for port in access.ports] if access.network else [],
            "programs": bool(access.programs),
            "deny_calls": "".join(f",SYS_{call}" for call in access.deny_calls),
            **setup.own,
            **overrides,
        }

    def warn(self, code: str, message: str) -> None:
        self.cautions.append(Caution(code=code, message=message))
