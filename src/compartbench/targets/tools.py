"""Finds programs and files on a target."""

import shlex
from collections.abc import Sequence

from compartbench.errors import InputError
from compartbench.targets.trial import script_trial
from compartbench.targets.workspace import Workspace

# A path may name a file that is no program, and may hold a wildcard.
_SEARCH = 'for c; do command -v "$c" && exit; case $c in /*) ls -d $c && exit;; esac; done'
_LOCATE = """
case $1 in /*) path=$1;; */*) path=$PWD/${1#./};; *)
  IFS=:; for folder in $PATH; do
    [ -f "$folder/$1" ] && [ -x "$folder/$1" ] && path=$(cd "$folder" && pwd)/$1 && break
  done;;
esac
case $path in */../*) path=$(cd -P "${path%/*}" && pwd)/${path##*/};; esac
[ -f "$path" ] && echo "$path" && realpath "$path"
"""


def find_tools(workspace: Workspace, wanted: Sequence[Sequence[str]]) -> list[str | None]:
    """For each list of candidates, the path of the first one that is there."""
    scripts = [f"set -- {shlex.join(candidates)}; {_SEARCH}" for candidates in wanted]
    return [result.stdout.partition("\n")[0] or None for result in workspace.run_scripts(scripts)]


def ask(workspace: Workspace, directory: str, script: str, *arguments: str) -> list[str] | None:
    """The lines that a script prints, or None if it fails."""
    (result,) = workspace.run(
        [script_trial(f"set -- {shlex.join(arguments)}\n{script}", directory)]
    )
    return None if result.failed_step else result.stdout.splitlines()


def is_present(workspace: Workspace, directory: str, name: str) -> bool:
    return bool(ask(workspace, directory, _LOCATE, name))


def locate(workspace: Workspace, directory: str, name: str) -> list[str]:
    """A program's absolute path, and the file that this leads to."""
    if not (paths := ask(workspace, directory, _LOCATE, name)):
        message = f"{name}: no such program on the target '{workspace.target.address}'"
        if len(name.split()) > 1:
            message += ". If this is a line for a shell, add --shell, or leave out the quotes."
        raise InputError(message)
    return paths
