"""Follows paths on this machine: through links, and from programs to their interpreters."""

import os
import shutil
import struct
from collections.abc import Container, Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

MOST_LINKS = 40
_PT_INTERP = 3


class Walk(NamedTuple):
    real: str
    # Each link on the way, with its text.
    links: dict[str, str]
    # Folders that were entered and left again by `..`, and so must exist.
    passed: list[str]


def home_folder() -> str | None:
    """None for a user with neither HOME nor an account, as in some containers."""
    try:
        return str(Path.home())
    except RuntimeError:
        return None


def parent(path: str) -> str:
    return path.rpartition("/")[0] or "/"


def ancestors(path: str) -> Iterator[str]:
    while path != "/":
        path = parent(path)
        yield path


def within(path: str, folders: Container[str]) -> bool:
    return path in folders or any(each in folders for each in ancestors(path))


def outermost(paths: Iterable[str]) -> list[str]:
    given = set(paths)
    return sorted(path for path in given if path == "/" or not within(parent(path), given))


def is_virtual(path: str) -> bool:
    """A namespace has its own of these, which no mount may replace."""
    return within(path, ("/proc", "/dev")) and not path.startswith("/dev/shm/")


def walk(path: str, follow_last: bool = True) -> Walk:
    """As realpath, but it stops at /proc and /dev, whose links depend on who asks."""
    real, links, passed, followed = "/", dict[str, str](), [], 0
    ahead = path.split("/")[::-1]
    while ahead:
        name = ahead.pop()
        if name == "..":
            passed.append(real)
            real = parent(real)
        elif name not in ("", "."):
            real = f"{real.rstrip('/')}/{name}"
            follows = (ahead or follow_last) and followed < MOST_LINKS and not is_virtual(real)
            if follows and os.path.islink(real):  # noqa: PTH114
                text = links[real] = os.readlink(real)  # noqa: PTH115
                real, followed = "/" if text.startswith("/") else parent(real), followed + 1
                ahead += text.split("/")[::-1]
    return Walk(real, links, passed)


def entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        return sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError:
        return []


def _loader(start: bytes) -> str | None:
    """Of a little-endian ELF file, in which the name comes within the first pages."""
    wide = start[4] == 2
    table, size, count = struct.unpack_from("<32xQ14xHH" if wide else "<28xI10xHH", start)
    for place in range(table, table + size * count, size or 1):
        kind, offset = struct.unpack_from("<I4xQ" if wide else "<II", start, place)
        if kind == _PT_INTERP:
            return os.fsdecode(start[offset:].partition(b"\0")[0])
    return None


def _next_programs(program: str) -> list[str]:
    try:
        if not Path(program).is_file():
            return []
        with Path(program).open("rb") as file:
            start = file.read(1 << 16)
        if start.startswith(b"\x7fELF"):
            return list(filter(None, [_loader(start)]))
    except (OSError, IndexError, OverflowError, struct.error):
        return []
    words = os.fsdecode(start[:256].partition(b"\n")[0].partition(b"\0")[0][2:]).split()
    if not start.startswith(b"#!") or not words:
        return []
    named = [word for word in words[1:] if word[0] != "-" and "=" not in word]
    through_env = PurePosixPath(words[0]).name == "env" and named and shutil.which(named[0])
    return [words[0], *([through_env] if through_env else [])]


def with_interpreters(programs: Iterable[str]) -> list[str]:
    """The kernel opens a script's interpreter and a program's loader, and no tracer sees it."""
    found = list(dict.fromkeys(programs))
    for program in found:
        found += [each for each in _next_programs(program) if each[0] == "/" and each not in found]
    return found
