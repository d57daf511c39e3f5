"""Folders in the cache that are made once from Debian's packages, and checked at each use."""

import fcntl
import hashlib
import json
import os
import shutil
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from compartbench.errors import MeasurementError
from compartbench.scratch import scratch_folder

_RECORD = "image.json"


@dataclass(frozen=True)
class Cached:
    folder: Path

    @property
    def versions(self) -> dict[str, str]:
        """Of the packages that it was made from."""
        return dict(json.loads((self.folder / _RECORD).read_text())["packages"])

    def _checksums(self) -> dict[str, str]:
        sums = {}
        for path in sorted(self.folder.rglob("*")):
            if path.is_file() and path.name != _RECORD and "__pycache__" not in path.parts:
                with path.open("rb") as file:
                    digest = hashlib.file_digest(file, "sha256").hexdigest()
                sums[str(path.relative_to(self.folder))] = digest
        return sums

    def seal(self, downloads: Sequence[Path]) -> None:
        packages = dict(file.stem.split("_")[:2] for file in downloads)
        record = {"packages": packages, "files": self._checksums()}
        (self.folder / _RECORD).write_text(json.dumps(record, indent=1))

    def damage(self) -> str | None:
        try:
            recorded = dict(json.loads((self.folder / _RECORD).read_text())["files"])
        except (OSError, ValueError, LookupError, TypeError):
            return f"{_RECORD} cannot be read"
        found = self._checksums()
        changed = [name for name, digest in recorded.items() if found.get(name) != digest]
        return f"{changed[0]} has changed" if changed else None


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "compartbench"


def cached(
    name: str, title: str, megabytes: int, build: Callable[[Path, Path], Sequence[Path]]
) -> Cached:
    """`build(work, into)` fills a folder, which enters the cache whole or not at all, and gives
    the files that it downloaded. `title` and the size of the download are for messages."""
    entry = Cached(cache_folder().resolve() / name)
    cache = entry.folder.parent
    try:
        cache.mkdir(parents=True, exist_ok=True)
        with (cache / f"{name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (damage := entry.damage()):
                return entry
            why = f"The cached one is damaged: {damage}" if entry.folder.exists() else "Needed once"
            print(f"Building {title} ({megabytes} MB to download). {why}.", file=sys.stderr)
            # Only a machine that went down leaves a build behind.
            for stale in (entry.folder, *cache.glob(f"{name}.building*")):
                shutil.rmtree(stale, ignore_errors=True)
            with scratch_folder(cache, f"{name}.building-") as work:
                made = Cached(work / "made")
                made.folder.mkdir()
                made.seal(build(work, made.folder))
                made.folder.rename(entry.folder)
    except OSError as error:
        raise MeasurementError(f"cannot build {title} in {cache}: {error}") from None
    return entry
