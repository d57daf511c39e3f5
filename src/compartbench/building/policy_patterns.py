"""Puts a target's own library names into a c18n policy that has patterns such as libabsl_*.

CheriBSD's linker knows only exact names, which hold a version, and ignores any other in silence.
"""

from fnmatch import fnmatchcase

from compartbench.targets.workspace import Workspace

_LIBRARIES = """
base=${LOCALBASE:-/usr/local}
for folder in /lib /usr/lib /usr/lib64* /usr/lib/*-linux-* "$base"/lib "$base"64*/lib; do
  ls "$folder"
done 2> /dev/null | grep '[.]so'
"""


def expand_patterns(policy: bytes, libraries: set[str]) -> tuple[bytes, list[str]]:
    """The policy with each pattern's libraries in its place, and the patterns that have none."""
    lines, unmatched, lists_libraries = [], [], False
    for line in policy.splitlines(keepends=True):
        if not line.startswith(b"\t"):
            lists_libraries = line.startswith(b"compartment ")
        if not (lists_libraries and line.startswith(b"\t") and b"*" in line):
            lines.append(line)
            continue
        pattern = line.strip().decode(errors="replace")
        names = sorted(name for name in libraries if fnmatchcase(name, pattern))
        lines += [f"\t{name}\n".encode() for name in names]
        if not names:
            unmatched.append(pattern)
    return b"".join(lines), unmatched


def for_target(policy: bytes, workspace: Workspace) -> tuple[bytes, list[str]]:
    if b"*" not in policy:
        return policy, []
    (listing,) = workspace.run_scripts([_LIBRARIES])
    return expand_patterns(policy, set(listing.stdout.split()))
