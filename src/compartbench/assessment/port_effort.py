"""Counts, with cloc, the code that a port changed."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from compartbench.assessment.repository import Repository
from compartbench.errors import InputError, MeasurementError
from compartbench.results.assessments import Effort, Port

_TEST = re.compile(
    r"(^|/)(?i:t|(\w+[-_])?tests?|testing|testdata|testsuite|unittests?|__tests__|regress(ion)?)/"
    r"|(^|/)(?i:tests?([-_][^/]*)?|conftest|[^/]*[-_.](unit)?tests?|[^/]*[_.]spec)\.\w+$"
    r"|[a-z]Tests?\.\w+$"
)
# Left to itself, cloc reads the user's options, and drops copies and files that take it long.
_CLOC = ("cloc", "--config", os.devnull, "--quiet", "--json", "--by-file", "--skip-uniqueness")
_NO_TIMEOUT = ("--timeout", "0", "--diff-timeout", "0")


@dataclass(frozen=True)
class _File:
    path: str
    # Blobs; None where the file is absent.
    old: str | None
    new: str | None
    number: int

    def copy(self, side: str) -> str:
        """Where cloc finds it: under its own name, which tells the language, made harmless."""
        name = re.sub(r"[^A-Za-z0-9.+_-]", "_", self.path.rpartition("/")[2]).strip(".") or "_"
        return f"{side}/{self.number}/{name}"


def _cloc(scratch: Path, option: str, *lists: Sequence[str]) -> dict[str, Any]:
    if not lists[0]:
        return {}
    names = [f"list{index}" for index in range(len(lists))]
    for name, paths in zip(names, lists, strict=True):
        (scratch / name).write_text("".join(f"{path}\n" for path in paths))
    command = [*_CLOC, *_NO_TIMEOUT, option, *names]
    done = subprocess.run(command, cwd=scratch, capture_output=True, text=True, errors="replace")
    try:
        done.check_returncode()
        return dict(json.loads(done.stdout.strip() or "{}"))
    except (subprocess.CalledProcessError, ValueError):
        raise MeasurementError(f"cloc failed: {(done.stderr or done.stdout)[-400:]}") from None


def _files(repository: Repository, base: str, port: str) -> list[_File]:
    before, after = repository.files(base), repository.files(port)
    renames = repository.renames(base, port)
    found: list[tuple[str, str | None, str | None]] = [
        (path, before.pop(renames.get(path, path), None), blob) for path, blob in after.items()
    ]
    found += [(path, blob, None) for path, blob in before.items()]
    return [_File(*each, number) for number, each in enumerate(found)]


def _count(repository: Repository, files: Sequence[_File]) -> tuple[dict[_File, Counter[str]], str]:
    """The lines of each file that is code, and cloc's version."""
    copies = {file.copy("new"): file.new for file in files if file.new}
    copies |= {file.copy("old"): file.old for file in files if file.old and file.old != file.new}
    with tempfile.TemporaryDirectory(prefix="compartbench-") as folder:
        scratch = Path(folder)
        repository.extract((blob, scratch / copy) for copy, blob in copies.items())
        sizes = _cloc(scratch, "--list-file", list(copies))
        pairs = [file for file in files if file.copy("old") in sizes and file.copy("new") in sizes]
        sides = ([file.copy(side) for file in pairs] for side in ("old", "new"))
        diff = _cloc(scratch, "--diff-list-files", *sides)
    counted = {}
    for file in files:
        old, new = (sizes.get(file.copy(side), {}).get("code") for side in ("old", "new"))
        if old is None and new is None:
            continue
        lines = counted[file] = Counter(lines_total=new or 0, files_total=int(new is not None))
        if old is not None and new is not None:
            for change in ("added", "removed", "modified"):
                # A file that changes its language is listed under both of its names.
                entries = [diff.get(change, {}).get(file.copy(side), {}) for side in ("old", "new")]
                lines[change] = sum(entry.get("code", 0) for entry in entries)
        elif file.old != file.new:
            lines.update(added=new or 0, removed=old or 0)
        lines["lines_changed"] = lines["added"] + lines["removed"] + lines["modified"]
        lines["files_changed"] = int(lines["lines_changed"] > 0)
    return counted, str(sizes.get("header", {}).get("cloc_version", ""))


def _is_test(path: str, patterns: Sequence[str]) -> bool:
    if not patterns:
        return bool(_TEST.search(path))
    return any(
        fnmatchcase(path, pattern) or fnmatchcase(path, f"{pattern}/*")
        for pattern in map(os.path.normpath, patterns)
    )


def _effort(counts: Counter[str]) -> Effort:
    return Effort(**{name: counts[name] for name in Effort.model_fields})


def _measure(repository: Repository, span: str, tests: Sequence[str]) -> Port:
    base, port = repository.ends(span)
    files = _files(repository, base, port)
    counted, version = _count(repository, files)
    if not counted:
        raise InputError(f"{repository.path}: cloc finds no source code in {span}")
    in_source, in_tests = Counter[str](), Counter[str]()
    for file, lines in counted.items():
        part = in_tests if _is_test(file.path, tests) else in_source
        part.update(lines)
    return Port(
        repository=repository.path.resolve().name,
        range=span,
        base=base,
        port=port,
        cloc=version,
        source=_effort(in_source),
        tests=_effort(in_tests),
        not_counted=[
            os.fsencode(file.path).decode(errors="replace")
            for file in files
            if file.old != file.new and file not in counted
        ],
    )


def measure(arguments: Sequence[str], tests: Sequence[str] = ()) -> list[Port]:
    """`arguments` is a repository and its range, then the next repository, and so on."""
    if len(arguments) % 2:
        raise InputError(
            "give a range after each repository: REPO BASE..PORT [REPO BASE..PORT ...]"
        )
    for program in ("git", "cloc"):
        if not shutil.which(program):
            raise MeasurementError(f"port-effort needs {program}: install the package '{program}'")
    spans = [
        (Repository(Path(path)), s) for path, s in zip(arguments[::2], arguments[1::2], strict=True)
    ]
    # A mistyped range or pattern is reported before the slow counting starts.
    ends = [(repository, commit) for repository, span in spans for commit in repository.ends(span)]
    for pattern in tests:
        paths = (path for repository, commit in ends for path in repository.files(commit))
        if not any(_is_test(path, [pattern]) for path in paths):
            raise InputError(f"--tests {pattern}: matches no file. Paths start inside REPO")
    return [_measure(repository, span, tests) for repository, span in spans]
