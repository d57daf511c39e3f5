"""Reads and writes run folders. A round is one line, so it is either whole or absent."""

import fcntl
import json
import os
import shlex
import time
from collections.abc import Iterator
from pathlib import Path
from types import TracebackType
from typing import Self, TypeVar

from pydantic import BaseModel, ValidationError

from compartbench.definitions import describe, validate
from compartbench.errors import InputError, MeasurementError
from compartbench.results.model import FORMAT, Manifest, Round
from compartbench.whole_files import write_whole

MANIFEST = "manifest.json"
SAMPLES = "samples.jsonl"
PROBES = "probes.jsonl"
CROSSINGS = "crossings.json"
# Marks what was written before any manifest. After a kill it is of no use.
_UNFINISHED = ".unfinished"
MAX_LINE_BYTES = 256 << 20
Line = TypeVar("Line", bound=BaseModel)


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    try:
        if path.stat().st_size > MAX_LINE_BYTES:
            raise InputError(f"{path}: larger than the limit of 256 MiB")
        table = json.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"{folder} is not a run folder: it has no {MANIFEST}") from None
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"{path}: cannot be read: {error}") from None
    if isinstance(table, dict) and table.get("format", FORMAT) != FORMAT:
        raise InputError(f"{path}: format {table['format']} needs a newer compartbench")
    return validate(Manifest, table, path)


def resume_command(folder: Path) -> str | None:
    """None unless the folder holds a measurement that was cut short."""
    try:
        manifest = read_manifest(folder)
    except InputError:
        return None
    if manifest.provenance != "measured" or manifest.stopped not in (None, "interrupted"):
        return None
    return shlex.join(["compartbench", "run", "--resume", "--out", str(folder)])


def read_lines(path: Path, model: type[Line]) -> Iterator[Line]:
    """A last line that was cut short was in flight, and is passed over."""
    if not path.exists():
        return
    with path.open("rb") as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_BYTES), b""), 1):
            if len(line) == MAX_LINE_BYTES:
                raise InputError(f"{path}: line {number}: longer than the limit of 256 MiB")
            try:
                if line.strip():
                    yield model.model_validate_json(line)
            except ValidationError as error:
                if line.endswith(b"\n"):
                    raise InputError(f"{path}: line {number}: {describe(error)}") from None


def read_rounds(folder: Path) -> Iterator[Round]:
    """The first complete attempt at each round."""
    seen = set()
    for each in read_lines(folder / SAMPLES, Round):
        if each.round not in seen:
            seen.add(each.round)
            yield each


def _mend_last_line(path: Path) -> None:
    """Ends a whole last line, and removes one that was cut short."""
    with path.open("r+b") as file:
        start, last = 0, b"\n"
        for line in file:
            start, last = file.tell() - len(line), line
        if last.endswith(b"\n"):
            return
        try:
            json.loads(last)
            file.write(b"\n")
        except ValueError:
            file.truncate(start)


class RunWriter:
    """The only writer of a folder, for as long as it is open."""

    def __init__(self, folder: Path, *, resume: bool = False) -> None:
        self.folder, self._resumed = folder, resume
        self._files: dict[str, int] = {}
        self._synced = time.monotonic()
        try:
            self._created = not folder.exists()
            folder.mkdir(parents=True, exist_ok=True)
            self._lock = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        except OSError as error:
            raise InputError(f"{folder}: cannot be a run folder: {error.strerror}") from None
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(self._lock)
            raise InputError(f"{folder} is in use by another compartbench") from None
        if not resume and (folder / _UNFINISHED).exists() and not (folder / MANIFEST).exists():
            for path in (*folder.glob("*.jsonl"), *folder.glob(".*.json.*"), folder / CROSSINGS):
                path.unlink(missing_ok=True)
            (folder / _UNFINISHED).unlink()
        if not resume and any(folder.iterdir()):
            os.close(self._lock)
            raise InputError(
                f"{folder} is not empty, and a run is never overwritten. Choose another --out"
                + (f", or go on with: {again}" if (again := resume_command(folder)) else ".")
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: object, trace: TracebackType | None
    ) -> None:
        for file in self._files.values():
            os.close(file)
        # Without a manifest it is no run, and would only stand in the way of the next try.
        if error and not self._resumed and not (self.folder / MANIFEST).exists():
            for path in filter(Path.is_file, self.folder.iterdir()):
                path.unlink()
        if self._created and not any(self.folder.iterdir()):
            self.folder.rmdir()
        os.close(self._lock)

    def _failed(self, error: OSError) -> MeasurementError:
        advice = "Make room, and try again."
        if again := resume_command(self.folder):
            advice = f"Finished rounds are safe; make room, then go on with: {again}"
        return MeasurementError(f"cannot write to {self.folder}: {error.strerror}. {advice}")

    def _mark_unfinished(self) -> None:
        if not self._resumed and not (self.folder / MANIFEST).exists():
            (self.folder / _UNFINISHED).touch()

    def write(self, name: str, content: BaseModel) -> None:
        try:
            self._mark_unfinished()
            write_whole(self.folder / name, content.model_dump_json(indent=1).encode() + b"\n")
        except OSError as error:
            raise self._failed(error) from None

    def write_manifest(self, manifest: Manifest) -> None:
        self.write(MANIFEST, manifest)
        (self.folder / _UNFINISHED).unlink(missing_ok=True)

    def append(self, name: str, entry: BaseModel) -> None:
        line = entry.model_dump_json(exclude_defaults=True).encode() + b"\n"
        try:
            if name not in self._files:
                self._mark_unfinished()
                path = self.folder / name
                self._files[name] = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o666)
                _mend_last_line(path)
            while line:
                line = line[os.write(self._files[name], line) :]
            # A sync for each round of two milliseconds would disturb the next one.
            if time.monotonic() - self._synced > 1:
                os.fsync(self._files[name])
                self._synced = time.monotonic()
        except OSError as error:
            raise self._failed(error) from None
