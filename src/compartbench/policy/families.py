"""Finds the libraries that belong together, from their packages or else from their names."""

import re
import shlex
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from compartbench.policy.builtin import stem
from compartbench.results.crossings import Trace

# Runs a script where the trace was made, and returns what it printed.
Shell = Callable[[str], str]
SHORTEST_PREFIX = 3


@dataclass(frozen=True)
class LibraryFamily:
    name: str
    reason: str
    libraries: list[str]


def _spellings(path: str) -> list[str]:
    """/lib is a link to /usr/lib, and a package may list its file under either."""
    return [path, path.removeprefix("/usr") if path.startswith("/usr/") else f"/usr{path}"]


def source_packages(paths: Sequence[str], shell: Shell) -> dict[str, str]:
    """For each file that dpkg knows, the source package that it was built from."""
    resolved = shell(f'for p in {shlex.join(paths)}; do echo "$(readlink -f -- "$p")"; done')
    spellings = {
        path: [*_spellings(path), *_spellings(real or path)]
        for path, real in zip(paths, resolved.split("\n"), strict=False)
    }
    wanted = shlex.join(sorted({each for group in spellings.values() for each in group}))
    owners = {}
    for line in shell(f"dpkg-query --search -- {wanted}").splitlines():
        packages, _, path = line.partition(": ")
        if not packages.startswith(("diversion ", "local diversion ")):
            owners[path] = packages.split(", ")[0]
    if not owners:
        return {}
    query = "dpkg-query --show --showformat '${binary:Package} ${source:Package}\\n' -- "
    lines = shell(query + shlex.join(set(owners.values()))).splitlines()
    sources = {line.partition(" ")[0]: line.partition(" ")[2] for line in lines}
    return {
        path: sources.get(owners[known], "")
        for path, group in spellings.items()
        if (known := next((each for each in group if each in owners), None))
    }


def _prefix(library: str) -> str:
    """The first word: `absl` of libabsl_base, `grpc` of libgrpc++, `krb5` of libkrb5support."""
    found = re.match(r"lib([A-Za-z]+\d*)", stem(library))
    return found[1] if found and len(found[1]) >= SHORTEST_PREFIX else ""


def is_program(name: str) -> bool:
    return name.startswith("/") and stem(name) == name


def find_families(trace: Trace) -> list[LibraryFamily]:
    """A package is better evidence than a name: libnss3 has nothing to do with libnss_ldap."""
    packages = {library.name: library.package for library in trace.libraries}
    groups: dict[tuple[str, str], list[str]] = defaultdict(list)
    for name in trace.names:
        if is_program(name):
            continue
        if package := packages.get(name):
            groups[package, f"built from the source package {package}"].append(name)
        elif prefix := _prefix(name):
            groups[prefix, f"named lib{prefix}*"].append(name)
    return [
        LibraryFamily(name, reason, libraries)
        for (name, reason), libraries in sorted(groups.items())
        if len(libraries) > 1
    ]
