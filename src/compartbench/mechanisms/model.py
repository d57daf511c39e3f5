"""A mechanism: how to build a program, bind its libraries, launch it and prove the wall."""

import re
import shlex
from collections.abc import Collection, Mapping, Sequence
from functools import reduce
from itertools import combinations
from pathlib import Path
from typing import Any, Literal

from compartbench.definitions import (
    PACKAGE,
    Catalogue,
    Definition,
    Name,
    OneOrMore,
    Seconds,
    Systems,
    merge_tables,
    read_toml,
    validate,
)
from compartbench.errors import InputError, unknown
from compartbench.experiments.params import Parameter
from compartbench.mechanisms.defence import Defence, Emulation
from compartbench.mechanisms.defending import clash, emulated, joined_build, switched_on
from compartbench.mechanisms.proof import Proof
from compartbench.mechanisms.stacking import LAUNCHERS, Stacking, layer_names
from compartbench.mechanisms.template import Template, placeholders

MECHANISMS = Catalogue("mechanism", PACKAGE / "mechanisms")
MAX_EXTENDS = 32
PLACEHOLDERS = frozenset(
    {"arch", "bin", "scratch", "state", "canary", "directory", "id", "root", "launcher"}
    | {"read", "write", "network", "any_port", "ports", "programs", "deny_calls"}
    | {"input", "output", "top_folders", "inner_paths", "tmp_paths", "bare_folders", "variables"}
    # The fields of access/layout.py.
    | {"rule_read", "rule_write", "browse", "create_in", "run", "calls", "spills", "links"}
    | {"sealed_folders", "shared_folders", "empty_folders", "shown_files"}
    | {"hidden_files", "hidden_folders"}
)


class Build(Definition):
    compiler: Template = []
    flags: Template = []
    link: Template = []
    sources: list[Path] = []
    bind: str = "shared"
    finish: Template = []
    # Where the target keeps the packages that are built in this way, and what installs them.
    packages: str = ""
    package_manager: str = ""


class Launcher(Definition):
    """A C program that is built on the target and named by {launcher}."""

    sources: list[Path]
    flags: Template = []
    beside: dict[str, str] = {}
    # The sources of a shared library that goes with it, which becomes {launcher}.so.
    library: list[Path] = []


class Launch(Definition):
    prefix: Template = []
    env: dict[str, str] = {}
    oci: Literal["runtime-maps-user", "spec-maps-user"] | None = None
    cleanup: Template = []
    # The program gets a session of its own, so that the terminal's signals miss it.
    new_session: bool = False


class DropIn(Definition):
    """What changes under `--isolate`. {walls} is the folder that the walls are built in."""

    bind: str
    env: dict[str, str]
    # Prints what the walls saw in the last run.
    report: list[str]
    notes: OneOrMore[str] = []


class Mechanism(Definition):
    name: Name
    description: str = ""
    parent: str | None = None
    scope: Literal["process", "library"] = "process"
    mirrors_baseline: bool = False
    # Whether it is measured whenever a mechanism that has it as its parent is.
    joins_children: bool = False
    # Why it cannot be alive on one core beside others, if it cannot.
    runs_apart: str | None = None
    labels: OneOrMore[str] = []
    notes: OneOrMore[str] = []
    # What its figures leave out. It may name placeholders, and counts only if it is then not empty.
    caveat: str = ""
    systems: Systems = []
    # The special hardware or kernel that it is made for, which few machines have.
    platform: str | None = None
    tools: dict[str, OneOrMore[str]] = {}
    # Shell commands for the target. Each one's output is a placeholder; a failure says why not.
    detect: dict[str, str] = {}
    # A shell command for the target. It prints another, which runs when our work there ends.
    undo: str | None = None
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
    stack: Stacking = Stacking()
    drop_in: DropIn | None = None
    defence: Defence | None = None
    emulation: Emulation | None = None
    # Whether its `emulation` is in use on the target. No file sets this.
    is_emulated: bool = False
    # The descriptions that `--isolate` names. No file sets this.
    isolates: list[str] = []
    # Of a stack, outermost first. No file sets this.
    layers: list["Mechanism"] = []

    @property
    def layer_proofs(self) -> list[Proof]:
        return [
            layer.proof.model_copy(update={"see": layer.stack.see})
            if index and layer.stack.see
            else layer.proof
            for index, layer in enumerate(self.layers)
        ]

    @property
    def is_drop_in(self) -> bool:
        """Whether it walls off libraries of a program that was not built for it."""
        return any(each.isolates for each in (self, *self.layers))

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


def _check_one_launch(path: Path, bases: list[dict[str, Any]], own: dict[str, Any]) -> None:
    """A later base's launcher would replace an earlier one's, and its wall would be lost."""
    for part, key in (("launch", "prefix"), ("launcher", "sources")):
        having = [t for t in (*bases, own) if isinstance(t.get(part), dict) and key in t[part]]
        names = [str(each["name"]) for each in having if str(each["name"])[:1] != "_"]
        if len(names) > 1 and having[-1] is not own:
            raise InputError(
                f"{path}: extends: {names[-1]} would replace {names[0]}, not run inside it. "
                f"For both, name the stack: {'+'.join(names)}"
            )


def _read(path: Path, opened: list[Path]) -> dict[str, Any]:
    opened.append(path)
    table = {key.lower(): value for key, value in read_toml(path).items()}
    if not table:
        raise InputError(f"{path}: the file is empty")
    if "layers" in table:
        raise InputError(f"{path}: layers: a stack is not a file; name it as A+B")
    if "is_emulated" in table:
        raise InputError(f"{path}: is_emulated: say when it is in an [emulation] table")
    if "isolates" in table:
        raise InputError(f"{path}: isolates: name the libraries with --isolate")
    table.setdefault("name", MECHANISMS.name_of(path))
    # A built-in's name means the same in any letter case.
    parent = str(table.get("parent", ""))
    if parent != parent.lower() and parent.lower() in MECHANISMS.built_in():
        table["parent"] = parent.lower()
    for name, key in (("build", "sources"), ("launcher", "sources"), ("launcher", "library")):
        if isinstance(part := table.get(name), dict) and isinstance(part.get(key), list):
            part[key] = [(path.parent / str(file)).resolve() for file in part[key]]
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
    _check_one_launch(path, bases, table)
    # The first is the parent, unless it is a fragment, whose name starts with an underscore.
    parents = [{"parent": base["name"]} for base in bases[:1] if str(base["name"])[:1] != "_"]
    return reduce(merge_tables, [*bases, *parents, table])


def _check_references(mechanism: Mechanism, path: Path) -> None:
    build, launch, launcher = mechanism.build, mechanism.launch, mechanism.launcher
    known = PLACEHOLDERS | set(mechanism.tools) | set(mechanism.settings) | set(mechanism.detect)
    templates: dict[str, Template] = {
        "version": mechanism.version,
        "caveat": [mechanism.caveat],
        "build": [*build.compiler, *build.flags, *build.link, *build.finish, build.packages],
        "launcher": [*launcher.flags, *launcher.beside.values()] if launcher else [],
        "launch": [*launch.prefix, *launch.cleanup, *launch.env, *launch.env.values()],
        "proof.env": [*mechanism.proof.env, *mechanism.proof.env.values()],
        "proof.see": [sight.what for sight in mechanism.proof.see],
        "stack.see": [sight.what for sight in mechanism.stack.see],
    }
    for key, template in templates.items():
        for name in placeholders(template):
            if name not in known:
                raise InputError(f"{path}: {key}: {unknown('placeholder', name, known)}")
    for source in (*build.sources, *(launcher.sources + launcher.library if launcher else ())):
        if not source.is_file():
            raise InputError(f"{path}: sources: {source} does not exist")


def _conflict(outer: Mechanism, inner: Mechanism) -> str | None:
    if outer.name == inner.name:
        return "it is named twice"
    if outer.launch.oci and inner.launch.oci:
        return "a container runtime cannot start inside a container"
    for name in outer.launch.env.keys() & inner.launch.env.keys() - {"LD_PRELOAD"}:
        if outer.launch.env[name] != inner.launch.env[name]:
            return f"they set {name} differently"
    needs = [*inner.stack.needs, *([LAUNCHERS] if inner.launch.prefix else [])]
    return next((outer.stack.denies[need] for need in needs if need in outer.stack.denies), None)


def _check_stackable(name: str, layers: Sequence[Mechanism]) -> None:
    for layer in layers:
        if not layer.rebuilds and not layer.changes_launch:
            raise InputError(f"{name}: {layer.name} isolates nothing, so it is no layer")
    for outer, inner in combinations(layers, 2):
        if outer.name != inner.name and (reason := clash(outer, inner)):
            raise InputError(f"{name}: {outer.name} and {inner.name} do not combine: {reason}")
        if reason := _conflict(outer, inner):
            advice = "" if _conflict(inner, outer) else f". Try {inner.name}+{outer.name}"
            raise InputError(
                f"{name}: {inner.name} cannot run inside {outer.name}: {reason}{advice}"
            )


def stack_of(layers: Sequence[Mechanism]) -> Mechanism:
    """The layers as one mechanism, whose parent is the stack without its last layer."""
    if len(layers) == 1:
        return layers[0]
    names = [layer.name for layer in layers]
    name = "+".join(names)
    _check_stackable(name, layers)
    built = next((layer for layer in layers if layer.rebuilds), UNCONFINED)
    table = {
        "name": name,
        "description": f"A stack: {', inside '.join(reversed(names))}.",
        "parent": "+".join(names[:-1]),
        "scope": "library" if any(each.scope == "library" for each in layers) else "process",
        "labels": list(dict.fromkeys(label for each in layers for label in each.labels)),
        "timing_only": next((each.timing_only for each in layers if each.timing_only), None),
        "offers": [offer for each in layers for offer in each.offers],
        "lacks": {need: why for each in layers for need, why in each.lacks.items()},
        "typical_start": sum(each.typical_start for each in layers),
        "build": joined_build(layers),
        "is_emulated": any(each.is_emulated for each in layers),
        # A summary. Each layer is launched from its own file, with its own placeholders.
        "launch": Launch(
            prefix=[word for each in layers for word in each.launch.prefix],
            env={key: text for each in layers for key, text in each.launch.env.items()},
            oci=next((each.launch.oci for each in layers if each.launch.oci), None),
        ),
        "layers": list(layers),
    }
    stack = validate(Mechanism, table, "the stack")
    checks = [f"( {each.proof.check}\n)" for each in layers if each.proof.check]
    proof = Proof(
        see=[sight for each in stack.layer_proofs for sight in each.see],
        check=" && ".join(checks) or None,
        workers={name: sight for each in layers for name, sight in each.proof.workers.items()},
        binary_contains=built.proof.binary_contains,
    )
    return stack.model_copy(update={"proof": proof})


def pin_mechanism(reference: str, wrappers: Collection[str] = (), base: Path = Path()) -> str:
    """A reference, also to a stack, that means the same from any working directory."""
    names = [reference] if reference in wrappers else layer_names(reference, base)
    return "+".join(name if name in wrappers else MECHANISMS.pin(name, base) for name in names)


def load_mechanism(reference: str, wrappers: Mapping[str, Mechanism] | None = None) -> Mechanism:
    """A name, a file, one of `wrappers`, or several of these with + between them."""
    if wrappers and reference in wrappers:
        return wrappers[reference]
    if len(names := layer_names(reference)) > 1:
        return stack_of([load_mechanism(name, wrappers) for name in names])
    path = MECHANISMS.find(reference)
    mechanism = switched_on(validate(Mechanism, _read(path, []), path))
    _check_references(mechanism, path)
    _check_references(emulated(mechanism), path)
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
