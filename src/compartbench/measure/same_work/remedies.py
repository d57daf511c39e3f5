"""The options that grant a command the paths that it lacks."""

import os
import shlex
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from compartbench.access.paths import outermost
from compartbench.measure.same_work.files import is_stored, lies_in

# From this many paths under one folder, the folder is named in their place.
FOLD_FROM = 3
# Past this many files to write, a remedy names folders.
MOST_SINGLE_FILES = 12
# What every wall that hides files has of its own.
_ALWAYS_THERE = (
    *("/proc", "/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"),
    *("/dev/fd", "/dev/stdin", "/dev/stdout", "/dev/stderr"),
)


def plain(path: str) -> str:
    """Without `..`, and still the same file."""
    short, real = os.path.normpath(path), os.path.realpath(path)
    return short if os.path.realpath(short) == real else real


def listed(names: Iterable[str], most: int = 3) -> str:
    distinct = list(dict.fromkeys(names))
    more = f" and {len(distinct) - most:,} more" if len(distinct) > most else ""
    return ", ".join(distinct[:most]) + more


@dataclass(frozen=True)
class Grants:
    readable: Sequence[str]
    writable: Sequence[str]
    # No folder that holds one of these is proposed for reading: the home, the workspace.
    private: Sequence[str]

    def _lacking(self, path: str, granted: Sequence[str]) -> str | None:
        """The path as it is spelled or, where that is a granted link, what it leads to."""
        if lies_in(path, _ALWAYS_THERE):
            return None
        if not lies_in(plain(path), granted):
            return plain(path)
        real = os.path.realpath(path)
        return None if lies_in(real, [*granted, *map(os.path.realpath, granted)]) else real

    def lacks_reading(self, path: str) -> str | None:
        return self._lacking(path, [*self.readable, *self.writable])

    def lacks_writing(self, path: str) -> str | None:
        return self._lacking(path, self.writable)

    def _is_too_wide(self, folder: str) -> bool:
        return folder.count("/") < 2 or any(lies_in(each, [folder]) for each in self.private)

    def _folded(self, paths: Iterable[str]) -> list[str]:
        groups: dict[str, list[str]] = {}
        for path in dict.fromkeys(paths):
            above = (str(folder) for folder in reversed(Path(path).parents))
            top = next((each for each in above if not self._is_too_wide(each)), path)
            groups.setdefault(top, []).append(path)
        return [
            path
            for group in groups.values()
            for path in ([os.path.commonpath(group)] if len(group) >= FOLD_FROM else group)
        ]

    def to_read(self, paths: Iterable[str], besides: Sequence[str] = ()) -> list[str]:
        lacking = [each for path in paths if (each := self.lacks_reading(path))]
        wanted = (p for p in lacking if Path(p).exists() and not lies_in(p, besides))
        return outermost(self._folded(wanted))

    def to_write(
        self, paths: Iterable[str], made: Collection[str], was_there: Callable[[str], bool]
    ) -> list[str]:
        """`made` are the names that the command itself makes or removes, so none can be granted."""
        places: list[str] = []
        for path in filter(None, map(self.lacks_writing, paths)):
            place = Path(path)
            if lies_in(path, ["/dev/pts", "/dev/ptmx"]):
                places += ["/dev/ptmx", "/dev/pts"]
                continue
            if str(place.parent) in places:
                continue
            # An output that is there only because the baseline wrote it needs its folder.
            alone = place.is_file() and (
                self._is_too_wide(str(place.parent))
                or (len(places) < MOST_SINGLE_FILES and was_there(path))
            )
            if is_stored(path) and not alone:
                place = place.parent
            while str(place) in made or not place.exists():
                place = place.parent
            places.append(str(place))
        return outermost(places)


def flags(option: str, values: Iterable[str]) -> str:
    return " ".join(f"{option} {shlex.quote(value)}" for value in values)
