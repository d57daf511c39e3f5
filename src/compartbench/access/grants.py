"""Adds to a profile what a program cannot start without."""

import shlex
from collections.abc import Iterable
from pathlib import PurePosixPath

from compartbench.access.model import NEW_NAMES, Profile
from compartbench.errors import InputError
from compartbench.targets.opened import OpenTarget
from compartbench.targets.tools import ask, locate

_MISSING = 'for p; do case $p in /*) [ -e "$p" ] && continue;; esac; echo "$p"; done'
# Each name that a program has on the way through its links, and the same for its interpreter.
_NAMES = """
set -f; path=$1; steps=0
while [ -f "$path" ] && [ $((steps += 1)) -le 20 ]; do
  folder=$(cd -P "${path%/*}/" && pwd); file=${folder%/}/${path##*/}
  case $path in */../*) ;; *) echo "$path";; esac; echo "$file"
  if [ -L "$file" ]; then
    path=$(readlink "$file"); case $path in /*) ;; *) path=$folder/$path;; esac; continue
  fi
  line=$(head -c 256 "$file" | head -n 1 | tr -d '\\0\\r')
  case $line in '#!'*) set -- ${line#??};; *) break;; esac
  path=$1
  case $1 in */env) [ "$2" != -S ] || shift; path=$(command -v "$2");; esac
  case $path in /*) ;; *) break;; esac
done
"""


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
    """The program, its interpreter, and any prefix of their own, such as a venv."""
    paths, found = [], locate(target.workspace, directory, name)
    names = ask(target.workspace, directory, _NAMES, found[0]) or []
    for path in map(PurePosixPath, dict.fromkeys([*found, *names])):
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
        granted = [*target.host.system_paths, *read] if profile.system_files else read
        covered = any(PurePosixPath(path).is_relative_to(each) for each in granted)
        if not covered and not PurePosixPath(target.root).is_relative_to(path):
            read.append(path)
    return profile.model_copy(update={"read": read})
