"""A user's own program: where it is, what it must be allowed to read, and its rebuilt forms."""

import shlex
from pathlib import PurePosixPath

from compartbench.building.programs import (
    Recipe,
    compiler_of,
    finishing,
    flags_of,
    hash_binaries,
    make,
)
from compartbench.building.sources import digest
from compartbench.confine.proving import program_objection
from compartbench.errors import InputError
from compartbench.mechanisms.template import expand
from compartbench.study.site import Setup, Site
from compartbench.targets.trial import script_trial

_LOCATE = """
case $1 in /*) path=$1;; */*) path=$PWD/${1#./};; *)
  IFS=:; for folder in $PATH; do
    [ -f "$folder/$1" ] && [ -x "$folder/$1" ] && path=$(cd "$folder" && pwd)/$1 && break
  done;;
esac
[ -f "$path" ] && echo "$path" && realpath "$path"
"""
# The loader's name is near the start of a dynamic program. A script has its interpreter's.
_TAKES_PRELOAD = """
first=$(head -c 256 "$1" | head -n 1); case $first in '#!'*) set -- ${first#??};; esac
[ ! -u "$1" ] && [ ! -g "$1" ] && head -c 8192 "$1" | LC_ALL=C grep -aq /ld-
"""


def working_directory(site: Site) -> str:
    if site.workspace.target.is_remote or not site.study.directory:
        return site.host.environment.get("HOME", "/")
    return site.study.directory


def _ask(site: Site, script: str, *arguments: str) -> list[str] | None:
    trial = script_trial(f"set -- {shlex.join(arguments)}\n{script}", working_directory(site))
    (result,) = site.workspace.run([trial])
    return None if result.failed_step else result.stdout.splitlines()


def locate(site: Site, name: str) -> list[str]:
    """The program's absolute path, and the file that this leads to."""
    if not (paths := _ask(site, _LOCATE, name)):
        raise InputError(f"{name}: no such program on the target '{site.workspace.target.address}'")
    return paths


def allow_reading(site: Site, *paths: str) -> None:
    """Adds to the access profile, except what would open the workspace."""
    read = list(site.access.read)
    for path in paths:
        covered = any(
            PurePosixPath(path).is_relative_to(p) for p in (*site.host.system_paths, *read)
        )
        if not covered and not PurePosixPath(site.root).is_relative_to(path):
            read.append(path)
    site.access = site.access.model_copy(update={"read": read})


def allow_program(site: Site, name: str) -> None:
    """The program and, if it lies in a prefix of its own such as a venv, that prefix."""
    for path in map(PurePosixPath, locate(site, name)):
        prefix = str(path.parent.parent)
        installed = path.parent.name in ("bin", "sbin", "shims")
        if installed and prefix != site.host.environment.get("HOME"):
            allow_reading(site, prefix)
        allow_reading(site, str(path))


def allow_command(site: Site) -> None:
    if not site.study.command:
        raise InputError("give the command after --, as in: compartbench run -- gzip -c FILE")
    allow_reading(site, working_directory(site))
    for name in (site.study.command[0], *site.study.binary.values()):
        allow_program(site, name)


def _rebuild(site: Site, setup: Setup, script: str | None, binary: str | None) -> str:
    product = f"bin/user-{digest(setup.mirrors or setup.name, script, binary)}/program"
    linked, finish = finishing(site, setup, product)
    command = ["cp", binary or "", linked]
    if script:
        variables = {
            "CC": " ".join(compiler_of(site, setup)),
            "CFLAGS": " ".join(flags_of(site, setup)),
            "LDFLAGS": " ".join(expand(setup.mechanism.build.link, site.values(setup))),
            "OUT": f"{site.root}/{linked}",
        }
        there = f"cd {shlex.quote(working_directory(site))} && {script}"
        command = [
            "env",
            *(f"{name}={text}" for name, text in variables.items()),
            "sh",
            "-c",
            there,
        ]
    written = [
        "sh",
        "-c",
        '[ -f "$0" ] || { echo "nothing was written to \\$OUT"; exit 1; }',
        linked,
    ]
    make(site, [Recipe(product, [command, written, *finish])])
    if problem := site.built[product]:
        raise InputError(f"the program for {setup.name} {problem}")
    return f"{site.root}/{product}"


def program_for(site: Site, setup: Setup, name: str) -> tuple[str, str | None]:
    """The path to run under a mechanism, and why it cannot be run there, if it cannot."""
    mechanism, key = setup.mechanism, setup.mirrors or setup.name
    script, binary = site.study.build.get(key), site.study.binary.get(key)
    if mechanism.scope == "library" and mechanism.build.bind != "shared":
        return "", "it walls off a library whose interface is described, not a whole program"
    if mechanism.build.sources and not mechanism.proof.binary_contains:
        return "", "a program must call on it, and nothing can show that yours does"
    if mechanism.rebuilds and not script and not binary:
        options = f"--binary {key}=PATH or --build '{key}=$CC $CFLAGS -o $OUT SOURCES'"
        return "", f"it needs a program that is built for it: give {options}"
    path = locate(site, binary or name)[0] if binary or not script else ""
    if script or mechanism.build.finish:
        path = _rebuild(site, setup, script, path or None)
    hash_binaries(site, shlex.quote(path))
    sign = mechanism.proof.binary_contains
    if sign and _ask(site, 'LC_ALL=C grep -aqF -e "$1" "$2"', sign, path) is None:
        return path, f"the program was not built for it: '{sign}' is not in the file"
    if "LD_PRELOAD" in mechanism.launch.env and _ask(site, _TAKES_PRELOAD, path) is None:
        return path, "it is preloaded, which a static or set-id program ignores"
    vouched = sign or mechanism.changes_launch or mechanism.proof.reads_the_binary
    if mechanism.rebuilds and not vouched and setup.info.verified:
        setup.info.verified = False
        site.warn("unverified", f"Nothing shows that your program was built for {setup.name}.")
    return path, program_objection(site, setup, path)
