"""Which folders a profile may name in place of their files, and which it never may."""

import os
import re
import stat
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from compartbench.access.paths import ancestors, entries, home_folder, parent, walk, within
from compartbench.access.secrets import is_secret_file

MOST_INSPECTED = 5000
# Installed software, of which a program reads other files each time.
_SYSTEM = re.compile(
    r"""(?x)^(?: /usr/(?:local/)?include
    | (?:/usr(?:/local)?)?/(?:lib(?:32|64|exec)?|share)/[^/]+
    | /usr/local/(?!s?bin|src|etc|var)[^/]+
    | /sys/fs/cgroup | /sys/(?:devices/system|kernel/mm)/[^/]+ | /var/cache/[^/]+ )"""
)
# The same, but only if nothing in the folder is private.
_SETTINGS = re.compile(r"^(?:/etc/(?!alternatives)[^/]+|/etc/ssl/certs|/opt/[^/]+)")
# A tool's own folder, wherever it lies.
_OF_A_TOOL = re.compile(
    r"""(?x)^.*?/(?: lib(?:64)?/python\d\.\d+t? | site-packages | node_modules | __pycache__ | \.git
    | \.cache/[^/]+ | \.m2/repository | \.cargo/registry | \.rustup/toolchains/[^/]+ | pkg/mod
    )(?=/|$)"""
)


@cache
def _is_public(folder: str) -> bool:
    waiting, count = [folder], 0
    while waiting and count < MOST_INSPECTED:
        for entry in entries(waiting.pop()):
            count += 1
            mode = entry.stat(follow_symlinks=False).st_mode
            if not mode & stat.S_IROTH or is_secret_file(entry.path):
                return False
            if stat.S_ISDIR(mode):
                waiting.append(entry.path)
    return not waiting


class Places:
    def __init__(self, directory: str, arguments: Iterable[str] = ()) -> None:
        self.directory, self.home = walk(directory).real, walk(home_folder() or "/").real
        above = [self.directory, *ancestors(self.directory)]
        # The repository, or as far up as the command itself reaches with `..`.
        root = next((each for each in above if Path(each, ".git").exists()), self.directory)
        ups = max((word.count("../") for word in arguments if word.startswith("../")), default=0)
        candidates = [root, above[min(ups, len(above) - 1)]]
        inner = (each for each in candidates if not within(self.home, [each]) and each != "/tmp")
        self.project = min(inner, key=len, default=self.directory)
        self._guarded = {*above, self.home, *ancestors(self.home), "/var/tmp", "/dev/shm"}

    def is_guarded(self, folder: str) -> bool:
        """A home, a project, or a folder that everybody shares."""
        wide = folder.count("/") < 2 or parent(folder) == "/home"
        return wide or folder in self._guarded or os.path.lexists(f"{folder}/.git")

    def _folder(self, found: re.Match[str] | None) -> str | None:
        is_one = found and Path(found[0]).is_dir() and not self.is_guarded(found[0])
        return found[0] if found and is_one else None

    def tool_folder(self, path: str) -> str | None:
        """The folder around `path` that is one tool's to read and write."""
        cache = re.match(r"/var/cache/[^/]+", path)
        return self._folder(_OF_A_TOOL.match(path) or cache)

    def shared_folder(self, path: str) -> str | None:
        """The folder that may be read in place of `path`."""
        if not within(path, [self.project]) or self.project == "/":
            if folder := self._folder(_SYSTEM.match(path)):
                return folder
            settings = re.match("/etc/ssl/certs", path) or _SETTINGS.match(path)
            if (folder := self._folder(settings)) and _is_public(folder):
                return folder
        return self.tool_folder(path)

    def as_written(self, path: str) -> str:
        """Relative in the project, and with ~ in the home, so that the file travels."""
        slash = "/" if path.endswith("/") and path != "/" else ""
        if within(path.rstrip("/"), [self.project]) and self.project != "/":
            relative = os.path.relpath(path, self.directory) + slash
            return f"./{relative}" if relative[0] in "~*" else relative
        if within(path, [self.home]) and self.home != "/":
            return "~" + path.removeprefix(self.home)
        return path
