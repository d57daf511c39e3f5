"""A mechanism: how to build a program, bind its libraries, launch it and prove the wall."""

import re
import shlex
from functools import reduce
from pathlib import Path
from typing import Any, Literal

from compartbench.definitions import (
    PACKAGE,
    Catalogue,
    Definition,
    Name,
    OneOrMore,
    Seconds,
    merge_tables,
    read_toml,
    validate,
)
from compartbench.errors import InputError, unknown
from compartbench.experiments.params import Parameter
from compartbench.mechanisms.proof import Proof
from compartbench.mechanisms.template import Template, placeholders

MECHANISMS = Catalogue("mechanism", PACKAGE / "mechanisms")
MAX_EXTENDS = 32
PLACEHOLDERS = frozenset(
    {"arch", "bin", "scratch", "state", "canary", "directory", "id", "root", "launcher"}
    | {"read", "write", "network", "any_port", "ports", "programs", "deny_calls"}
    | {"input", "output"}
)


class Build(Definition):
    compiler: Template = []
    flags: Template = []
    link: Template = []
    sources: list[Path] = []
    bind: str = "shared"
    finish: Template = []


class Launcher(Definition):
    """A C program that is built on the target and named by {launcher}."""

    sources: list[Path]
    flags: Template = []
    beside: dict[str, str] = {}


class Launch(Definition):
    prefix: Template = []
    env: dict[str, str] = {}
    oci: Literal["runtime-maps-user", "spec-maps-user"] | None = None
    cleanup: Template = []


class Mechanism(Definition):
    name: Name
    description: str = ""
    parent: str | None = None
    scope: Literal["process", "library"] = "process"
    mirrors_baseline: bool = False
    labels: OneOrMore[str] = []
    notes: OneOrMore[str] = []
    systems: OneOrMore[str] = []
    tools: dict[str, OneOrMore[str]] = {}
    # Shell commands for the target. Each one's output is a placeholder; a failure says why not.
    detect: dict[str, str] = {}
    # Why it supports no claim about security, and so runs no probe.
    timing_only: str | None = None
    install: str | None = None
    version: Template = []
    needs: OneOrMore[str] = []
    offers: OneOrMore[str] = []
    lacks: dict[str, str] = {}
    settings: dict[str, Parameter] = {}
    typical_start: Seconds = 0.002
    build: Build = Build()
    launcher: Launcher | None = None
    launch: Launch = Launch()
    proof: Proof = Proof()

    @property
    def rebuilds(self) -> bool:
        return self.build != Build()

    @property
    def changes_launch(self) -> bool:
        return self.launch != Launch()

    @property
    def needs_an_interface(self) -> bool:
        """Whether it walls off only libraries whose functions are described to it."""
        return self.scope == "library" and self.build.bind != "shared"

    def with_advice(self, problem: str) -> str:
        return f"{problem}. To get it: {self.install}" if self.install else problem


UNCONFINED = Mechanism(name="no mechanism")


def _read(path: Path, opened: list[Path]) -> dict[str, Any]:
    opened.append(path)
    table = {key.lower(): value for key, value in read_toml(path).items()}
    if not table:
        raise InputError(f"{path}: the file is empty")
    table.setdefault("name", MECHANISMS.name_of(path))
    for part in (table.get("build"), table.get("launcher")):
        if isinstance(part, dict) and isinstance(part.get("sources"), list):
            part["sources"] = [(path.parent / str(file)).resolve() for file in part["sources"]]
    if "extends" not in table:
        return table
    names = table.pop("extends")
    bases = []
    for name in names if isinstance(names, list) else [names]:
        if len(opened) > MAX_EXTENDS:
            raise InputError(f"{path}: extends: a circle, or more than {MAX_EXTENDS} files")
        try:
            bases.append(_read(MECHANISMS.find(str(name), path.parent), opened))
        except InputError as error:
            nested = path is not opened[0]
            raise error if nested else InputError(f"{path}: extends: {error}") from None
    # The first is the parent, unless it is a fragment, whose name starts with an underscore.
    parents = [{"parent": base["name"]} for base in bases[:1] if str(base["name"])[:1] != "_"]
    return reduce(merge_tables, [*bases, *parents, table])


def _check_references(mechanism: Mechanism, path: Path) -> None:
    build, launch, launcher = mechanism.build, mechanism.launch, mechanism.launcher
    known = PLACEHOLDERS | set(mechanism.tools) | set(mechanism.settings) | set(mechanism.detect)
    templates: dict[str, Template] = {
        "version": mechanism.version,
        "build": [*build.compiler, *build.flags, *build.link, *build.finish],
        "launcher": [*launcher.flags, *launcher.beside.values()] if launcher else [],
        "launch": [*launch.prefix, *launch.cleanup, *launch.env, *launch.env.values()],
        "proof.env": [*mechanism.proof.env, *mechanism.proof.env.values()],
        "proof.see": [sight.what for sight in mechanism.proof.see],
    }
    for key, template in templates.items():
        for name in placeholders(template):
            if name not in known:
                raise InputError(f"{path}: {key}: {unknown('placeholder', name, known)}")
    for source in (*build.sources, *(launcher.sources if launcher else ())):
        if not source.is_file():
            raise InputError(f"{path}: sources: {source} does not exist")


def load_mechanism(reference: str) -> Mechanism:
    path = MECHANISMS.find(reference)
    mechanism = validate(Mechanism, _read(path, []), path)
    _check_references(mechanism, path)
    return mechanism


def wrapper(name: str, prefix: str, check: str | None) -> Mechanism:
    """The mechanism for `--wrap NAME=PREFIX`. No shell runs the prefix."""
    try:
        words = shlex.split(prefix)
    except ValueError as error:
        raise InputError(f"--wrap {name}: {error}") from None
    if not words:
        raise InputError(f"--wrap {name}: the prefix is empty")
    if re.match(r"\w+=", words[0]):
        words.insert(0, "env")
    table = {"launch": {"prefix": words}, "proof": {"check": check}}
    return validate(
        Mechanism, table | {"name": name, "description": f"Wrapper: {prefix}"}, "--wrap"
    )
