"""A study: which mechanisms meet which workloads, under which access profile, for how long."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError

from compartbench.access.model import PATH_KEYS, Access
from compartbench.definitions import (
    PACKAGE,
    Catalogue,
    Definition,
    Name,
    OneOrMore,
    Seconds,
    Share,
    Systems,
    describe,
    read_toml,
    validate,
)
from compartbench.errors import InputError, unknown
from compartbench.experiments.model import EXPERIMENTS
from compartbench.experiments.params import FILES, Value
from compartbench.interfaces.description import pin_description
from compartbench.mechanisms.model import MECHANISMS, load_mechanism, pin_mechanism
from compartbench.probes.capabilities import with_routes
from compartbench.probes.model import PROBES
from compartbench.study.error_table import ErrorTable

STUDIES = Catalogue("study", PACKAGE / "studies")
LAYOUTS = Catalogue("layout", PACKAGE / "studies", ending=".paper.toml")
FEWEST_ROUNDS = 10
MOST_ROUNDS = 10_000
Rounds = Annotated[int, Field(ge=1, le=MOST_ROUNDS)]
Duration = Annotated[Seconds, Field(gt=0, le=1e8)]


def _dotted(table: object) -> object:
    """TOML reads `memory.size = 1` as a table inside a table."""
    if not isinstance(table, dict):
        return table
    flat: dict[str, object] = {}
    for key, value in table.items():
        inner = value if isinstance(value, dict) else {"": value}
        flat |= {f"{key}.{name}".rstrip("."): each for name, each in inner.items()}
    return flat


def _level(given: object) -> str:
    return str(given).lower().removeprefix("-").removeprefix("o")


Choices = Annotated[
    dict[str, Annotated[OneOrMore[Value], Field(min_length=1)]], BeforeValidator(_dotted)
]


class Entry(Definition):
    """An experiment or a probe in a study."""

    name: str
    params: Choices = {}
    quick: Choices = {}
    mechanisms: OneOrMore[str] = []
    without: OneOrMore[str] = []
    # Optional mechanisms that are spared it, unless -m names them.
    only_if_named: OneOrMore[str] = []
    # Whether all this holds for the baseline and its control too, which otherwise always run.
    exact: bool = False
    rounds: Rounds | None = None
    # In place of `params` and `rounds`, on an emulated target.
    emulated: Choices = {}
    emulated_rounds: Rounds | None = None
    # Instruments, of which one must find its sensor for this to be worth running.
    only_with: OneOrMore[str] = []
    # The only systems on which it runs, as uname names them.
    systems: Systems = []
    # It runs only if -e, or a parameter of its own, asks for it.
    on_request: bool = False
    # False spares it the rests and the long samples that a power meter needs.
    metered: bool = True

    def on_an_emulator(self) -> "Entry":
        rounds = self.emulated_rounds or self.rounds
        return self.model_copy(update={"params": self.params | self.emulated, "rounds": rounds})

    def runs_on(self, system: str) -> bool:
        return not self.systems or system.lower() in map(str.lower, self.systems)

    def is_for(self, mechanism: str) -> bool:
        name = mechanism.lower()
        is_listed = not self.mechanisms or name in map(str.lower, self.mechanisms)
        return is_listed and name not in map(str.lower, self.without)


Entries = OneOrMore[
    Annotated[Entry, BeforeValidator(lambda x: {"name": x} if isinstance(x, str) else x)]
]


def _with_routes(entries: list[Entry]) -> list[Entry]:
    """A capability's name stands for all its probes."""
    return [e.model_copy(update={"name": name}) for e in entries for name in with_routes([e.name])]


class Study(Definition):
    description: str = ""
    notes: OneOrMore[str] = []
    # For `report --paper`. Without it, NAME.paper.toml beside NAME.toml.
    layout: str | None = None
    target: str = "local"
    compiler: str | None = None
    # The compiler's -O level for workloads, if not the usual one.
    optimise: Annotated[Literal["0", "1", "2", "3", "s"], BeforeValidator(_level)] | None = None
    mechanisms: OneOrMore[str] = []
    optional_mechanisms: OneOrMore[str] = []
    # Used only where none of the others works.
    fallback_mechanisms: OneOrMore[str] = []
    # Whether a stack's first layers are measured alone too, to show what each layer costs.
    stack_parents: bool = True
    experiments: Entries = []
    probes: Annotated[Entries, AfterValidator(_with_routes)] = []
    # Its probes join the study.
    error_table: ErrorTable | None = None
    # The capabilities that must be blocked. Their probes join the study.
    require: OneOrMore[str] = []
    params: Choices = {}
    # As MECHANISM.SETTING: what holds for one that is used, unless `params` says otherwise.
    settings: Choices = {}
    access: Access = Access()
    # Libraries of the command to put behind a wall: their names, or description files.
    isolate: OneOrMore[str] = []
    # A profile file. Options read it into `access`.
    profile: Annotated[str, Field(min_length=1)] | None = None
    wrap: dict[Name, str] = {}
    check: dict[Name, str] = {}
    binary: dict[Name, str] = {}
    build: dict[Name, str] = {}
    measure: dict[str, str] = {}
    # Those that the run does without where they cannot work.
    optional_measure: dict[str, str] = {}
    command: OneOrMore[str] = []
    # Whether the command is a line for the shell. Options turn it into one that starts the shell.
    shell: bool = False
    # A file for its standard input, and a line for the shell that runs untimed before each run.
    input: Annotated[str, Field(min_length=1)] | None = None
    prepare: Annotated[str, Field(min_length=1)] | None = None
    expect_exit: Annotated[int, Field(ge=0, le=255)] = 0
    # Where the command, which is then a server, is loaded.
    serve: str | None = None
    directory: str | None = None
    marker: Annotated[str, Field(min_length=4, max_length=1000)] | None = None
    rounds: Rounds | None = None
    budget: Duration | None = None
    schedule: Literal["auto", "turns", "apart"] = "auto"
    precision: Share = 0.01
    margin: Annotated[Share, Field(lt=1)] = 0.02
    sample_time: Duration = 0.015
    timeout: Duration = 120
    seed: Annotated[int, Field(ge=0)] | None = None
    quick: bool = False
    allow_crash_risk: bool = False
    retry_crashed: bool = False

    def changed(self, **changes: Any) -> "Study":
        try:
            study = Study.model_validate(dict(self) | changes)
        except ValidationError as error:
            key, _, cause = describe(error).partition(": ")
            is_flag = key in Study.model_fields
            place = f"--{key.replace('_', '-')}" if is_flag else f"the options: {key}"
            raise InputError(f"{place}: {cause}") from None
        try:
            study.model_dump_json()
        except ValueError:
            raise InputError("an argument, or this directory's name, is not UTF-8 text") from None
        return study


def _pinned_setting(key: str, values: list[Value], base: Path) -> list[Value]:
    mechanism, _, name = key.rpartition(".")
    if mechanism not in MECHANISMS.built_in():
        raise InputError(f"settings: {unknown('mechanism', mechanism, MECHANISMS.built_in())}")
    settings = load_mechanism(mechanism).settings
    if name not in settings:
        raise InputError(f"settings.{mechanism}: {unknown('setting', name, settings)}")
    return [str(base / str(v)) if v and settings[name].type in FILES else v for v in values]


def _pinned(study: Study, base: Path) -> Study:
    """Files that the study names are relative to it."""

    def pin(key: str, catalogue: Catalogue | None, reference: str) -> str:
        try:
            if catalogue:
                return catalogue.pin(reference, base)
            return pin_mechanism(reference, study.wrap, base)
        except InputError as error:
            raise InputError(f"{key}: {error}") from None

    changes: dict[str, object] = {
        key: [pin(key, None, name) for name in names]
        for key in ("mechanisms", "optional_mechanisms", "fallback_mechanisms")
        if (names := getattr(study, key))
    }
    for key, catalogue in (("experiments", EXPERIMENTS), ("probes", PROBES)):
        changes[key] = [
            entry.model_copy(update={"name": pin(key, catalogue, entry.name)})
            for entry in getattr(study, key)
        ]
    changes["settings"] = {k: _pinned_setting(k, v, base) for k, v in study.settings.items()}
    if study.layout:
        changes["layout"] = pin("layout", LAYOUTS, study.layout)
    if study.profile:
        changes["profile"] = str(base / study.profile)
    changes["isolate"] = [pin_description(name, base) for name in study.isolate]
    if study.input:
        changes["input"] = str(base / study.input)
    return study.model_copy(update=changes)


def _check_access_paths(access: Access) -> None:
    """They are paths on the target, so the study's own folder says nothing about them."""
    for key in PATH_KEYS:
        for path in getattr(access, key):
            if not path.startswith("/"):
                raise InputError(
                    f"access.{key}: '{path[:200]}' is not an absolute path. Write it in full, or "
                    "put it in a profile file, which takes relative paths and ~"
                )


def _with_probes_of_table(study: Study) -> Study:
    listed = {Path(each.name.removesuffix("/probe.toml")).name for each in study.probes}
    wanted = study.error_table.probes if study.error_table else []
    added = [Entry(name=name) for name in wanted if name not in listed]
    return study.model_copy(update={"probes": [*study.probes, *added]})


def load_study(reference: str) -> Study:
    path = STUDIES.find(reference)
    study = validate(Study, read_toml(path), path)
    if not study.layout and (beside := path.with_suffix(LAYOUTS.ending)).is_file():
        study = study.model_copy(update={"layout": str(beside)})
    try:
        _check_access_paths(study.access)
        return _pinned(_with_probes_of_table(study), path.parent)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
