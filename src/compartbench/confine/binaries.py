"""Whether a user's own program has a mechanism's defence, by what its file shows."""

from typing import NamedTuple

from compartbench.confine.wall import Wall
from compartbench.targets.tools import ask

# What the tests in a mechanism's file can ask: of the file's text, and of its first bytes in hex.
_QUESTIONS = """
file=$1
has() { LC_ALL=C grep -aqE -e "$1" "$file"; }
begins() { od -An -v -N4096 -tx1 "$file" | tr -d ' \\n' | grep -qE -e "$1"; }
"""


class Finding(NamedTuple):
    is_shown: bool = False
    doubt: str | None = None
    refusal: str | None = None


def examine(wall: Wall, path: str) -> Finding:
    def passes(test: str | None) -> bool:
        workspace = wall.installed.target.workspace
        return bool(test) and ask(workspace, ".", f"{_QUESTIONS}{test}", path) is not None

    checked = [each.mechanism for each in wall.layers if each.mechanism.proof.binary_check]
    unshown = [each for each in checked if not passes(each.proof.binary_check)]
    if not unshown:
        return Finding(is_shown=bool(checked))
    lacking = [each for each in unshown if not passes(each.proof.binary_hint)]
    first = (lacking or unshown)[0]
    advice = "Build it by --build, with $CC, $CFLAGS and $LDFLAGS"
    if not first.rebuilds:
        advice = "It must use the C library's allocator"
    if lacking:
        return Finding(refusal=f"the program's file shows no sign of {first.name}. {advice}")
    return Finding(
        doubt=f"Your program's file does not show that {first.name} covers it. {advice}."
    )
