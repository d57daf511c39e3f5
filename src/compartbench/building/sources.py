"""Where source files go in a workspace."""

import hashlib
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from compartbench.definitions import PACKAGE
from compartbench.errors import InputError

CXX_SUFFIXES = {".cc", ".cpp"}
SUFFIXES = {".c", ".h", ".S", ".hpp", ".inc", ".proto", *CXX_SUFFIXES}
MOST_BYTES = 64 << 20


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def _sources_in(folder: Path) -> Iterator[Path]:
    for pattern in ("*", "*/*"):
        for path in sorted(folder.glob(pattern)):
            if path.suffix in SUFFIXES and path.is_file():
                yield path


def read_sources(folder: Path) -> dict[str, bytes]:
    """The sources in a folder and in those directly inside it."""
    paths = list(_sources_in(folder))
    if sum(path.stat().st_size for path in paths) > MOST_BYTES:
        raise InputError(f"{folder}: its sources are larger than the limit of 64 MiB")
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


@cache
def folder_on_target(folder: Path) -> str:
    """The same wherever compartbench is installed, so that binaries keep their hashes."""
    package = PACKAGE.resolve()
    if folder.is_relative_to(package):
        return f"src/{folder.relative_to(package)}"
    return f"src/user/{digest(str(folder))}"


def on_target(source: Path) -> str:
    source = source.resolve()
    return f"{folder_on_target(source.parent)}/{source.name}"


def files_for(sources: Iterable[Path]) -> dict[str, bytes]:
    """What to upload so that these compile: they, and the headers beside them."""
    return {
        f"{folder_on_target(folder)}/{name}": content
        for folder in {source.resolve().parent for source in sources}
        for name, content in read_sources(folder).items()
    }
