"""Turns a mechanism's defence on and off, joins several, and moves them into an emulator."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from compartbench.mechanisms.stacking import LAUNCHERS
from compartbench.mechanisms.template import Word

if TYPE_CHECKING:
    from compartbench.mechanisms.model import Build, Mechanism

EMULATED = "emulated"


def _adding(build: Build, flags: Sequence[str]) -> Build:
    return build.model_copy(update={"flags": [*build.flags, *flags], "link": [*build.link, *flags]})


def switched_on(mechanism: Mechanism) -> Mechanism:
    """Its file's `[defence]`, made a part of its build and its launch."""
    if not (defence := mechanism.defence):
        return mechanism
    launch = mechanism.launch.model_copy(update={"env": mechanism.launch.env | defence.env})
    build = _adding(mechanism.build, defence.flags)
    return mechanism.model_copy(update={"build": build, "launch": launch})


def switched_off(mechanism: Mechanism) -> Mechanism:
    """The same compiler and emulator, with nothing of the defence."""
    if not (defence := mechanism.defence):
        return mechanism
    build, launch = mechanism.build, mechanism.launch
    words = {
        "flags": [flag for flag in build.flags if flag not in defence.flags],
        "link": [flag for flag in build.link if flag not in defence.flags],
    }
    env = {name: text for name, text in launch.env.items() if name not in defence.env}
    changes = {
        "build": build.model_copy(update=words),
        "launch": launch.model_copy(update={"env": env}),
        "defence": type(defence)(),
    }
    return mechanism.model_copy(update=changes)


def clash(first: Mechanism, second: Mechanism) -> str | None:
    """Why one program cannot be built for both."""
    if not (first.defence and second.defence):
        is_split = first.rebuilds and second.rebuilds
        return "each needs the program built in its own way" if is_split else None
    if first.defence.holds and first.defence.holds == second.defence.holds:
        return f"each needs {first.defence.holds} to itself"
    compilers = first.build.compiler, second.build.compiler
    if all(compilers) and compilers[0] != compilers[1]:
        if emulated := [each.name for each in (first, second) if each.is_emulated]:
            return f"{emulated[0]} is emulated here, and so needs another compiler"
        return "they need different compilers"
    return None


def _once(flags: Iterable[Word]) -> list[Word]:
    """Other words than -f options may belong together, as with -Xclang."""
    kept: list[Word] = []
    for flag in flags:
        if flag not in kept or not str(flag).startswith("-f"):
            kept.append(flag)
    return kept


def joined_build(layers: Sequence[Mechanism]) -> Build:
    """Of layers that do not clash. What turns a defence on comes after all that turns it off."""
    built = [layer for layer in layers if layer.rebuilds] or layers
    defences = {layer.name: layer.defence for layer in built if layer.defence}
    if len(defences) < 2:
        return built[0].build
    plain = [switched_off(layer).build for layer in built]
    words = {
        "compiler": next((build.compiler for build in plain if build.compiler), []),
        "flags": _once(flag for build in plain for flag in build.flags),
        "link": [flag for build in plain for flag in build.link],
    }
    flags = [flag for defence in defences.values() for flag in defence.flags]
    for defence in defences.values():
        for name, more in defence.beside.items():
            flags += more if name in defences and defences[name].flags else []
    return _adding(plain[0].model_copy(update=words), flags)


def emulated(mechanism: Mechanism) -> Mechanism:
    """What it becomes on a machine that lacks its hardware."""
    if not (emulation := mechanism.emulation):
        return mechanism
    reason = f"{mechanism.name} is emulated here, and its emulator would run only the launcher"
    note = "This machine lacks the hardware, so it is emulated: it has probes, and no cost."
    changes = {
        "is_emulated": True,
        "labels": [*mechanism.labels, EMULATED],
        "notes": [*mechanism.notes, note],
        "version": emulation.version,
        "tools": mechanism.tools | emulation.tools,
        "build": mechanism.build.model_copy(update={"compiler": emulation.compiler}),
        "launch": mechanism.launch.model_copy(update={"prefix": emulation.prefix}),
        "stack": mechanism.stack.model_copy(update={"denies": {LAUNCHERS: reason}}),
    }
    return mechanism.model_copy(update=changes)


def in_one_emulator(layers: Sequence[Mechanism]) -> list[Mechanism]:
    """The innermost emulated layer launches the emulator for them all."""
    outer = [layer for layer in layers if layer.is_emulated][:-1]
    return [
        layer.model_copy(
            update={
                "launch": layer.launch.model_copy(update={"prefix": []}),
                "stack": layer.stack.model_copy(update={"denies": {}}),
            }
        )
        if layer in outer
        else layer
        for layer in layers
    ]
