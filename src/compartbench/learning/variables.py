"""Which of the caller's variables a command may want. No trace shows a getenv."""

import os
import re
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path

from compartbench.environment import callers_environment
from compartbench.measure.same_work.files import is_stored

# A larger file that is no program is data.
MOST_TEXT_BYTES = 4 << 20
# A shell sets these anew.
_BOOKKEEPING = frozenset({"_", "PWD", "OLDPWD", "SHLVL", "TMPDIR"})


def candidates() -> list[str]:
    usable = (n for n in callers_environment() if n.isprintable() and n[:1] not in ("", "-"))
    return sorted(set(usable) - _BOOKKEEPING)


def _may_hold_code(path: str) -> bool:
    try:
        if not is_stored(path) or not Path(path).is_file():
            return False
        with Path(path).open("rb") as file:
            return Path(path).stat().st_size <= MOST_TEXT_BYTES or file.read(4) == b"\x7fELF"
    except OSError:
        return False


def _named_in(paths: Sequence[str], names: Iterable[str]) -> set[str]:
    patterns = [word for name in names for word in ("-e", name)]
    if not paths or not patterns:
        return set()
    search = ["xargs", "-0", "grep", "-aohwF", *patterns, "--"]
    listed, plain = os.fsencode("\0".join(paths)), {**os.environ, "LC_ALL": "C"}
    found = subprocess.run(search, input=listed, capture_output=True, env=plain)
    return set(os.fsdecode(found.stdout).split("\n"))


def wanted_variables(command: Sequence[str], opened: Iterable[str]) -> list[str]:
    """The locale, and those that stand in the command or in a file that it opened."""
    names = candidates()
    words = set(re.findall(r"\w+", " ".join(command)))
    sure = {n for n in names if n in words or n.startswith(("LC_", "LANG", "LD_"))}
    files = list(filter(_may_hold_code, {os.path.realpath(path) for path in opened}))
    return sorted({"PATH", *sure, *(_named_in(files, set(names) - sure) & set(names))})
