"""Makes a study out of a named one and the options that change it."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from compartbench.access.calls import NETWORK
from compartbench.access.profile_file import anchored, joined, read_profile
from compartbench.definitions import Catalogue
from compartbench.errors import InputError
from compartbench.experiments.kinds import load_experiment
from compartbench.experiments.model import EXPERIMENTS
from compartbench.experiments.service import parse_address
from compartbench.interfaces.description import pin_description
from compartbench.mechanisms.isolating import built_in_isolators
from compartbench.mechanisms.model import pin_mechanism
from compartbench.probes.capabilities import with_routes
from compartbench.probes.model import PROBES, load_probe
from compartbench.study.defaults import DEFAULTS
from compartbench.study.model import FEWEST_ROUNDS, MOST_ROUNDS, Entry, Study, load_study
from compartbench.study.plan import make_plan

QUICK_SAMPLE_TIME = 0.005
# Whoever names a budget has that time to spend, and gets a finer answer for it.
PRECISION_WITH_BUDGET = 0.0025


def _entries(names: Sequence[str], catalogue: Catalogue, given: Sequence[Entry]) -> list[Entry]:
    """The named workloads, with the parameters that a named study has for them."""
    chosen = []
    for name in dict.fromkeys(map(catalogue.pin, names)):
        chosen += [entry for entry in given if entry.name == name] or [Entry(name=name)]
    return [entry.model_copy(update={"on_request": False}) for entry in chosen]


@dataclass(frozen=True)
class Options:
    study: str | None = None
    mechanisms: Sequence[str] = ()
    experiments: Sequence[str] = ()
    probes: Sequence[str] = ()
    require: Sequence[str] = ()
    isolate: Sequence[str] = ()
    wrap: Mapping[str, str] = field(default_factory=dict)
    check: Mapping[str, str] = field(default_factory=dict)
    binary: Mapping[str, str] = field(default_factory=dict)
    build: Mapping[str, str] = field(default_factory=dict)
    measure: Mapping[str, str] = field(default_factory=dict)
    params: Mapping[str, Sequence[str]] = field(default_factory=dict)
    command: Sequence[str] = ()
    shell: bool = False
    input: str | None = None
    prepare: str | None = None
    expect_exit: int | None = None
    serve: str | None = None
    marker: str | None = None
    profile: str | None = None
    allow_read: Sequence[str] = ()
    allow_write: Sequence[str] = ()
    allow_env: Sequence[str] = ()
    allow_network: bool = False
    allow_crash_risk: bool = False
    retry_crashed: bool = False
    target: str | None = None
    rounds: int | None = None
    budget: str | None = None
    schedule: str | None = None
    timeout: str | None = None
    margin: str | None = None
    optimise: str | None = None
    seed: int | None = None
    quick: bool = False

    @property
    def name_the_work(self) -> bool:
        lists = (self.mechanisms, self.experiments, self.probes, self.wrap, self.params)
        return bool(self.study or self.command or any(lists))

    def length(self) -> dict[str, object]:
        """Either limit, given alone, replaces both of a study's."""
        if self.rounds is not None and not 1 <= self.rounds <= MOST_ROUNDS:
            raise InputError(
                f"--rounds takes a number from 1 to {MOST_ROUNDS:,}, not {self.rounds}"
            )
        given = self.rounds is not None or self.budget is not None
        return {"rounds": self.rounds, "budget": self.budget} if given else {}

    def _mechanisms(self, base: Study) -> dict[str, Any]:
        wraps = dict(self.wrap)
        known = base.wrap | wraps
        named = [pin_mechanism(name, known) for name in self.mechanisms]
        if not named and self.isolate and not self.study:
            named = [DEFAULTS.baseline, *built_in_isolators()]
        if not named and wraps and not self.study:
            named = [DEFAULTS.baseline]
        chosen = {"mechanisms": named, "optional_mechanisms": [], "fallback_mechanisms": []}
        chosen = chosen if named else {}
        used = {layer for name in named for layer in (name, *name.split("+"))}
        kept = {name: prefix for name, prefix in base.wrap.items() if name in used or not named}
        return chosen | {"wrap": kept | wraps}

    def _own_experiment(self, base: Study) -> str:
        is_server = self.serve is not None or base.serve is not None
        return DEFAULTS.service_experiment if is_server else DEFAULTS.command_experiment

    def _workloads(self, base: Study) -> dict[str, Any]:
        experiments, probes = list(self.experiments), with_routes(self.probes)
        if self.isolate and self.command and not (probes or self.study or self.require):
            probes = with_routes(DEFAULTS.isolate_probes)
        takes_it = any(load_experiment(name).command_params for name in experiments)
        if self.command and self.marker is None and not takes_it:
            experiments.append(self._own_experiment(base))
        if not experiments and not probes:
            return {}
        if base.error_table and not probes:
            # Other work changes the table's costs, and not its classes of error.
            probes = [entry.name for entry in base.probes]
        return {
            "experiments": _entries(
                experiments, EXPERIMENTS, base.experiments if self.study else []
            ),
            "probes": _entries(probes, PROBES, base.probes if self.study else []),
        }

    def _command(self, base: Study) -> dict[str, Any]:
        command = list(self.command or base.command)
        given = {key: getattr(self, key) for key in ("input", "prepare", "expect_exit", "serve")}
        changes = {key: value for key, value in given.items() if value is not None}
        if not command and (changes or self.shell):
            flag = next(iter(changes), "shell").replace("_", "-")
            raise InputError(f"--{flag} needs your command, after --")
        if self.expect_exit and (self.serve or base.serve):
            raise InputError("--expect-exit does not go with --serve: we end the server")
        if self.input:
            nothing = self.input == "null" and not Path(self.input).exists()
            changes["input"] = None if nothing else str(Path(self.input).absolute())
        if command and (self.shell or base.shell):
            command = ["/bin/sh", "-c", " ".join(command)]
        return changes | {"command": command, "shell": False}

    def _check_granted_paths(self) -> None:
        for flag, paths in (("--allow-read", self.allow_read), ("--allow-write", self.allow_write)):
            for path in paths:
                if not os.path.exists(path):  # noqa: PTH110 - it does not raise for a shut folder
                    raise InputError(f"{flag}: {path} does not exist, or is out of your reach")

    def _access(self, base: Study) -> dict[str, Any]:
        access = base.access
        if file := self.profile or base.profile:
            directory = base.directory or str(Path.cwd())
            access = joined(access, anchored(read_profile(Path(file)), directory))
        if file or (self.target or base.target) == "local":
            self._check_granted_paths()
        if file and self.allow_network:
            calls = [*access.calls, *NETWORK] if access.calls else []
            access = access.model_copy(update={"ports": [], "calls": calls})
        url = base.serve if self.serve is None else self.serve
        if url is not None:
            port, is_open = parse_address(url).port, self.allow_network or access.network
            if access.ports or not is_open:
                ports = list(dict.fromkeys([*access.ports, port]))
                access = access.model_copy(update={"ports": ports, "network": True})
        variables = "pass_variables" if access.environment is None else "environment"
        return dict(access) | {
            variables: [*getattr(access, variables), *self.allow_env],
            "read": [*access.read, *map(os.path.abspath, self.allow_read)],
            "write": [*access.write, *map(os.path.abspath, self.allow_write)],
            "network": self.allow_network or access.network,
        }

    def apply_to(self, base: Study) -> Study:
        changes = self._mechanisms(base) | self._workloads(base)
        for key in ("check", "binary", "build", "measure", "params"):
            changes[key] = {**getattr(base, key), **getattr(self, key)}
        optional = base.optional_measure.items()
        changes["optional_measure"] = {n: s for n, s in optional if n not in changes["measure"]}
        changes["measure"] = {n: s for n, s in changes["measure"].items() if s.lower() != "off"}
        for key in ("target", "timeout", "margin", "schedule", "seed", "marker", "optimise"):
            if getattr(self, key) is not None:
                changes[key] = getattr(self, key)
        changes["require"] = list(self.require or base.require)
        changes["isolate"] = list(dict.fromkeys(map(pin_description, self.isolate or base.isolate)))
        changes |= self._command(base)
        if (self.command or base.command) and not base.directory:
            changes["directory"] = str(Path.cwd())
        changes |= {"access": self._access(base), "profile": None}
        changes["allow_crash_risk"] = self.allow_crash_risk or base.allow_crash_risk
        changes["retry_crashed"] = self.retry_crashed or base.retry_crashed
        if self.quick and not base.quick:
            changes |= {"quick": True, "rounds": FEWEST_ROUNDS, "budget": None}
            changes["sample_time"] = min(base.sample_time, QUICK_SAMPLE_TIME)
        if self.budget and base.precision == Study().precision:
            changes["precision"] = PRECISION_WITH_BUDGET
        return base.changed(**changes | self.length())

    def to_study(self) -> Study:
        base = load_study(self.study or DEFAULTS.study)
        own = self._own_experiment(base)
        takes_it = base.marker or any(
            load_experiment(entry.name).command_params or entry.name == own
            for entry in (base.experiments if base.command else ())
        )
        if base.command and not takes_it:
            base = base.changed(experiments=[*base.experiments, own])
        if self.study and (base.experiments or base.probes):
            # Alone, so that a fault of the file's own is reported with the file's name.
            try:
                make_plan(base)
            except InputError as error:
                raise InputError(f"{self.study}: {error}") from None
        if not self.study and (self.experiments or self.probes or self.command):
            base = base.changed(description="")
        return self.apply_to(base)

    def to_probing_study(self) -> Study:
        """The default study's probes alone or, for a user's command, those that can take one."""
        if bool(self.command) != (self.marker is not None):
            raise InputError("--marker TEXT and a command after -- go together")
        base = load_study(DEFAULTS.study).changed(experiments=[], description="")
        named = self.probes
        names = with_routes(named) or [entry.name for entry in base.probes]
        if self.command:
            names = [name for name in names if load_probe(name).command_params]
            for name in (each for each in named if not set(with_routes([each])) & set(names)):
                raise InputError(f"the probe '{name}' has a subject of its own, not your command")
        return replace(self, probes=names).apply_to(base)
