"""Builds the C program that a mechanism's file names as its launcher."""

import shlex
from pathlib import Path

from compartbench.building.builder import Recipe
from compartbench.building.installed import Installed
from compartbench.building.sources import digest, on_target
from compartbench.definitions import PACKAGE
from compartbench.mechanisms.model import Launcher
from compartbench.mechanisms.template import expand, fill

ENVIRONMENT_FILTER = "bin/environment/environment"


def environment_recipe(compiler: str) -> Recipe:
    """The launcher that keeps from a program the variables that its profile does not name."""
    source = PACKAGE / "native/launchers/environment.c"
    command = [*shlex.split(compiler), "-O2", "-o", ENVIRONMENT_FILTER, on_target(source)]
    return Recipe(ENVIRONMENT_FILTER, [command], [source])


def launcher_recipe(installed: Installed, launcher: Launcher) -> Recipe:
    values, target = installed.values(), installed.target
    sources, flags = [*map(on_target, launcher.sources)], expand(launcher.flags, values)
    library = [*map(on_target, launcher.library)]
    portable_flags = [flag.replace(target.root, "") for flag in flags]
    folder = f"bin/launcher-{digest(sources + library, portable_flags)}"
    product = f"{folder}/{launcher.sources[0].stem}"
    commands, files = [], {}
    for name, template in launcher.beside.items():
        origin = fill(template, values)
        if origin in installed.our_files:
            files[f"{folder}/{name}"] = Path(origin).read_bytes()
        else:
            commands.append(["cp", origin, f"{folder}/{name}"])
    nearby = [f"-L{folder}", "-Wl,-rpath,$ORIGIN"] if launcher.beside else []
    compiler = [*shlex.split(target.compiler), "-O2", "-Isrc/native/harness"]
    if library:
        commands.append([*compiler, "-shared", "-fPIC", "-o", f"{product}.so", *library, "-ldl"])
    commands.append([*compiler, "-o", product, *sources, *nearby, *flags])
    return Recipe(product, commands, [*launcher.sources, *launcher.library], files)
