"""Adds to a profile what a program cannot start without."""

import shlex
from collections.abc import Iterable
from pathlib import PurePosixPath

from compartbench.access.model import NEW_NAMES, Profile
from compartbench.errors import InputError
from compartbench.targets.opened import OpenTarget
from compartbench.targets.tools import locate

_MISSING = 'for p; do case $p in /*) [ -e "$p" ] && continue;; esac; echo "$p"; done'


def check_paths(target: OpenTarget, profile: Profile) -> None:
    """Here, a profile file may name what this machine or this run lacks."""
    if not profile.working_folder and not target.is_remote:
        return
    named = (path for path in (*profile.read, *profile.write) if not path.endswith(NEW_NAMES))
    if paths := shlex.join(named):
        (result,) = target.workspace.run_scripts([f"set -- {paths}; {_MISSING}"])
        if missing := result.stdout.splitlines():
            raise InputError(
                f"access: {missing[0]} is not the absolute path of something on the target"
            )


def program_paths(target: OpenTarget, directory: str, name: str) -> list[str]:
    """The program and, if it lies in a prefix of its own such as a venv, that prefix."""
    paths = []
    for path in map(PurePosixPath, locate(target.workspace, directory, name)):
        prefix = str(path.parent.parent)
        installed = path.parent.name in ("bin", "sbin", "shims")
        if installed and prefix != target.host.environment.get("HOME"):
            paths.append(prefix)
        paths.append(str(path))
    return paths


def with_reading(target: OpenTarget, profile: Profile, paths: Iterable[str]) -> Profile:
    """Leaves out what is granted already, and what would open the workspace."""
    read = list(profile.read)
    for path in paths:
        granted = (*target.host.system_paths * profile.system_files, *read)
        covered = any(PurePosixPath(path).is_relative_to(each) for each in granted)
        if not covered and not PurePosixPath(target.root).is_relative_to(path):
            read.append(path)
    return profile.model_copy(update={"read": read})
