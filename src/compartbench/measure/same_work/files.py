"""Which files a run wrote, and what they then held."""

import hashlib
import os
import re
import stat
import subprocess
import time
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from compartbench.observing.model import Act, Usage

OPENING = (Act.READ, Act.LIST, Act.RUN)
WRITING = (Act.WRITE, Act.CREATE, Act.MAKE, Act.REMOVE)
# A runtime's notes to itself, and the terminal. Programs do the same work without them.
_INCIDENTAL = re.compile(r"/__pycache__(/|$)|^/tmp/hsperfdata_|^/dev/(tty|log)$")
_NO_FILES = re.compile(r"^/(proc|sys|dev(?!/shm/))(/|$)")

Stamp = tuple[int, int, int]
# In nanoseconds. File times lag the clock by a tick, and some file systems round them down.
_TICK, _SECOND = 20_000_000, 1_000_000_000


def is_incidental(path: str) -> bool:
    return bool(_INCIDENTAL.search(path))


def is_stored(path: str) -> bool:
    """Whether it keeps what is written to it, unlike a device."""
    return not _NO_FILES.match(path)


def lies_in(path: str, folders: Iterable[str]) -> bool:
    return any(path == each or path.startswith(each.rstrip("/") + "/") for each in folders)


def written(usage: Usage) -> list[str]:
    return [p for p in usage.subjects(*WRITING) if is_stored(p) and not is_incidental(p)]


def _stamp(path: str) -> Stamp | None:
    try:
        facts = Path(path).stat()
    except OSError:
        return None
    is_file = stat.S_ISREG(facts.st_mode)
    return (facts.st_ino, facts.st_size, facts.st_ctime_ns) if is_file else None


def stamps(paths: Iterable[str]) -> dict[str, Stamp | None]:
    return {path: _stamp(path) for path in paths}


def _precedes(file_time: int, moment: int) -> bool:
    return file_time + (_TICK if file_time % _SECOND else 2 * _SECOND) < moment


def moment_after_past_changes() -> int:
    """Waits, so that a file that was saved just now is not taken for the next run's work."""
    time.sleep(_TICK / _SECOND)
    return time.time_ns()


def stamps_from_before(paths: Iterable[str], moment: int) -> dict[str, Stamp | None]:
    """Of the files that have not changed since then."""
    return {path: now for path, now in stamps(paths).items() if now and _precedes(now[2], moment)}


def existed_at(path: str, moment: int) -> bool:
    """False where it is not known. Python does not give a file's time of birth on Linux."""
    try:
        said = subprocess.run(["stat", "-Lc", "%.9W", path], capture_output=True, check=False)
        born = int(re.sub(rb"\D", b"", said.stdout))
    except (OSError, ValueError):
        return False
    return born > 0 and _precedes(born, moment)


def checksums(paths: Collection[str], before: Mapping[str, Stamp | None]) -> dict[str, str]:
    """Of the regular files among `paths` that are not as they were `before`."""
    found = {}
    for path, now in stamps(paths).items():
        if now and now != before.get(path) and os.access(path, os.R_OK):
            with Path(path).open("rb") as file:
                found[path] = hashlib.file_digest(file, "sha256").hexdigest()
    return found
