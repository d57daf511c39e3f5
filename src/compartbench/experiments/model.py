"""Workloads: programs, the roles that they play in a trial, and what is measured of them."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import AfterValidator, Field, model_validator

from compartbench.definitions import (
    PACKAGE,
    Catalogue,
    Definition,
    Name,
    OneOrMore,
    Seconds,
    merge_tables,
    read_toml,
)
from compartbench.errors import InputError, unknown
from compartbench.experiments.params import Parameter, Params, Value
from compartbench.interfaces.functions import Function, parse_function
from compartbench.results.model import TopicInfo, point_label

EXPERIMENTS = Catalogue("experiment", PACKAGE / "experiments", "experiment.toml")
Identifier = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
Condition = dict[str, OneOrMore[Value]]


def holds(condition: Condition, params: Params) -> bool:
    return all(params.get(name) in values for name, values in condition.items())


def _valid_signature(signature: str) -> str:
    parse_function(signature)
    return signature


FileName = Annotated[str, Field(pattern=r"^\w[\w.+-]*$")]


class Package(Definition):
    """Outside code that is compiled into a library. building/packages.py fetches it."""

    debian: str = Field(pattern=r"^[a-z0-9][a-z0-9.+-]+$")
    # The size of the download, for a message.
    megabytes: int = 10
    # Shell commands that make the files in the unpacked source, and the packages of their programs.
    prepare: str = ""
    tools: dict[str, str] = {}
    sources: list[FileName] = Field(min_length=1)
    headers: list[FileName] = []
    flags: list[str] = []
    # Where the files were found, and whose they are. No file sets these.
    folder: Path = Path()
    origin: str = ""

    @property
    def files(self) -> list[str]:
        return [*self.sources, *self.headers]

    @property
    def paths(self) -> list[Path]:
        return [self.folder / name for name in self.sources]


class Library(Definition):
    sources: list[str] = []
    flags: list[str] = []
    system: bool = False
    package: Package | None = None
    functions: list[Annotated[str, AfterValidator(_valid_signature)]]
    used_when: Condition = {}

    @property
    def interface(self) -> list[Function]:
        return [parse_function(signature) for signature in self.functions]


class Role(Definition):
    """One program of a trial. Roles start in the order of the file."""

    sources: list[str]
    link: list[str] = []
    libraries: list[str] = []
    args: list[str] = []
    needs: OneOrMore[str] = []
    inside: bool = True
    mode: Literal["run", "serve"] = "run"
    used_when: Condition = {}


class Topic(Definition):
    """Which of a workload's figures show a topic that reports ask for. With neither key, all do."""

    metric: str | None = None
    when: Condition = {}


class Workload(Definition):
    """What experiments and probes have in common."""

    name: Name
    folder: Path
    description: str = ""
    needs: OneOrMore[str] = []
    placement: Literal["one-core", "two-cores", "any"] = "one-core"
    params: dict[Identifier, Parameter] = {}
    libraries: dict[Identifier, Library] = {}
    roles: dict[Identifier, Role] = Field(default={}, max_length=12)
    # If the user's own command can be the subject: the parameters that then hold.
    command_params: Params | None = None
    shows: dict[str, Topic] = {}

    @model_validator(mode="after")
    def _complete(self) -> Self:
        for name, parameter in self.params.items():
            if not parameter.default and not parameter.optional:
                raise ValueError(f"params.{name}: needs a default")
        for name, role in self.roles.items():
            if strange := sorted(set(role.libraries) - set(self.libraries)):
                raise ValueError(f"roles.{name}: {unknown('library', strange[0], self.libraries)}")
        return self

    @property
    def parameters(self) -> dict[str, Parameter]:
        return self.params

    @property
    def param_types(self) -> dict[str, str]:
        return {name: each.type for name, each in self.parameters.items()}

    def label(self, params: Params) -> str:
        return point_label(self.name, params, self.param_types)

    @property
    def topics(self) -> dict[str, TopicInfo]:
        return {name: TopicInfo(**topic.model_dump()) for name, topic in self.shows.items()}

    def roles_for(self, params: Params) -> dict[str, Role]:
        return {name: role for name, role in self.roles.items() if holds(role.used_when, params)}

    def needs_for(self, params: Params) -> list[str]:
        of_roles = [need for role in self.roles_for(params).values() for need in role.needs]
        cores = ["two-cores"] if self.placement_for(params) == "two-cores" else []
        return [*self.needs, *of_roles, *cores]

    def placement_for(self, params: Params) -> str:
        return str(params.get("placement", self.placement))

    def calls_a_library(self, params: Params) -> bool:
        return any(
            holds(self.libraries[name].used_when, params)
            for role in self.roles_for(params).values()
            for name in role.libraries
        )


AnyWorkload = TypeVar("AnyWorkload", bound=Workload)


class Metric(Definition):
    unit: str
    better: Literal["lower", "higher"] = "lower"
    description: str = ""
    # What findings call the thing that it times, such as "a launch". It may hold {PARAMETER}.
    called: str = ""
    source: Literal["program", "launch", "exit", "wall", "cpu", "peak_rss"] = "program"
    moves: str | None = None
    rate_of: str | None = None
    sum_of: list[str] = []
    optional: bool = False
    # Whether a role outside reads it off the process tree, where a daemon's children are missing.
    from_outside: bool = False
    headline: bool = False


class RoughTime(Definition):
    """Rough costs, for --dry-run only."""

    iteration: Seconds = 1e-6
    byte: Seconds = 0

    def moving(self, params: Params) -> float:
        size = params.get("size", 0)
        return 0 if isinstance(size, str) else self.byte * size


class Experiment(Workload):
    kind: str = "loop"
    metrics: dict[Identifier, Metric] = Field(min_length=1)
    estimate: RoughTime = RoughTime()

    @model_validator(mode="after")
    def _metrics_refer_to_something(self) -> Self:
        moving = [name for name, metric in self.metrics.items() if metric.moves]
        for name, metric in self.metrics.items():
            if metric.moves and metric.moves not in self.params:
                raise ValueError(
                    f"metrics.{name}: {unknown('parameter', metric.moves, self.params)}"
                )
            if metric.rate_of and metric.rate_of not in moving:
                problem = unknown("metric with 'moves'", metric.rate_of, moving)
                raise ValueError(f"metrics.{name}: {problem}")
            earlier = list(self.metrics)[: list(self.metrics).index(name)]
            for part in (part for part in metric.sum_of if part not in earlier):
                raise ValueError(f"metrics.{name}: {unknown('earlier metric', part, earlier)}")
        return self

    @property
    def reads_the_tree(self) -> bool:
        from_outside = any(metric.from_outside for metric in self.metrics.values())
        return from_outside or self.measures("cpu", "peak_rss")

    def measures(self, *sources: str) -> bool:
        return any(metric.source in sources for metric in self.metrics.values())

    def trials_for(self, params: Params) -> int:
        """How often one process repeats its work, or 0. An experiment may mean its own by it."""
        return 0 if "trials" in self.params else int(params.get("trials", 0))

    def completed(self, path: Path) -> Self:
        """Fills in and checks what the file leaves open."""
        return with_programs(self, path)

    def rough_seconds(self, params: Params, sample_time: float, quick: bool) -> float:
        """For one trial, without the mechanism's start."""
        return self.estimate.iteration


def read_workload(path: Path) -> dict[str, Any]:
    """`extends` names a file whose keys, and whose folder of sources, several workloads share."""
    table = {key.lower(): value for key, value in read_toml(path).items()}
    base, folder = {}, path.parent
    if "extends" in table:
        shared = (path.parent / str(table.pop("extends"))).resolve()
        base, folder = read_toml(shared), shared.parent
    return {"name": path.parent.name, **merge_tables(base, table), "folder": folder}


def with_programs(workload: AnyWorkload, path: Path) -> AnyWorkload:
    """Without [roles], the C files that belong to no library make up the one program."""
    if not workload.roles:
        taken = {source for library in workload.libraries.values() for source in library.sources}
        sources = sorted({file.name for file in workload.folder.glob("*.c")} - taken)
        if not sources:
            raise InputError(f"{path}: its folder has no C file for the program")
        main = Role(sources=sources, libraries=list(workload.libraries))
        workload = workload.model_copy(update={"roles": {"main": main}})
    parts: list[Role | Library] = [*workload.roles.values(), *workload.libraries.values()]
    for source in (source for part in parts for source in part.sources):
        if not (workload.folder / source).is_file():
            raise InputError(f"{path}: sources: {source} does not exist")
    return workload
