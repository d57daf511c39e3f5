"""Counts, with cloc, the code that a port changed."""

import json
import os
import re
import shutil
import subprocess
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from compartbench.assessment.languages import Sort, sort_of
from compartbench.assessment.moves import origins
from compartbench.assessment.repository import Repository
from compartbench.errors import InputError, MeasurementError
from compartbench.results.assessments import Effort, Port
from compartbench.scratch import scratch_folder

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
    # Where cloc finds each version. None where it is absent, and the same if it is unchanged.
    old: str | None
    new: str | None


def _copy(side: str, number: int, path: str) -> str:
    """Under its own name, which tells the language, made harmless."""
    name = re.sub(r"[^A-Za-z0-9.+_-]", "_", path.rpartition("/")[2]).strip(".") or "_"
    return f"{side}/{side}{number}/{name}"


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


def _files(repository: Repository, base: str, port: str, scratch: Path) -> list[_File]:
    """Copies both trees into `scratch`, and pairs each new file with the old one that it was."""
    before, after = repository.files(base), repository.files(port)
    kept = {path: blob for path, blob in after.items() if before.get(path) == blob}

    def extract(side: str, blobs: dict[str, str]) -> dict[str, str]:
        copies = {path: _copy(side, number, path) for number, path in enumerate(blobs)}
        repository.extract((blobs[path], scratch / copy) for path, copy in copies.items())
        return copies

    old, new = (
        extract(side, {path: blob for path, blob in tree.items() if path not in kept})
        for side, tree in (("old", before), ("new", after))
    )
    came_from = origins(scratch, old, new)
    files = [_File(path, copy, copy) for path, copy in extract("kept", kept).items()]
    for path, copy in new.items():
        origin = came_from.get(path, "")
        earlier = old.pop(origin, None)
        if before.get(origin) == after[path]:
            earlier = copy
        elif earlier:
            # cloc compares only files whose paths agree below the top folder.
            beside = "was" + copy.removeprefix("new")
            os.renames(scratch / earlier, scratch / beside)
            earlier = beside
        files.append(_File(path, earlier, copy))
    return [*files, *(_File(path, copy, None) for path, copy in old.items())]


def _count(
    scratch: Path, files: Sequence[_File]
) -> tuple[dict[_File, tuple[Sort, Counter[str]]], str]:
    """The sort and the lines of each file in a language that cloc knows, and cloc's version."""
    copies = dict.fromkeys(copy for file in files for copy in (file.new, file.old) if copy)
    sizes = _cloc(scratch, "--list-file", list(copies))
    pairs = [(f.old, f.new) for f in files if f.old != f.new and f.old in sizes and f.new in sizes]
    sides = ([str(pair[side]) for pair in pairs] for side in (0, 1))
    diff = _cloc(scratch, "--diff-list-files", *sides)
    counted = {}
    for file in files:
        old, new = (sizes.get(copy or "", {}) for copy in (file.old, file.new))
        if not old and not new:
            continue
        lines = Counter(lines_total=new.get("code", 0), files_total=int(bool(new)))
        if not old or not new:
            lines.update(added=new.get("code", 0), removed=old.get("code", 0))
        elif file.old != file.new:
            for change in ("added", "removed", "modified"):
                # A file that changes its language is listed under both of its names.
                entries = [diff.get(change, {}).get(copy, {}) for copy in (file.old, file.new)]
                lines[change] = sum(entry.get("code", 0) for entry in entries)
        lines["lines_changed"] = lines["added"] + lines["removed"] + lines["modified"]
        lines["files_changed"] = int(lines["lines_changed"] > 0)
        counted[file] = sort_of(file.path, (new or old)["language"]), lines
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
    with scratch_folder() as scratch:
        files = _files(repository, base, port, scratch)
        counted, version = _count(scratch, files)
    if not counted:
        raise InputError(f"{repository.path}: cloc finds no source code in {span}")
    parts: dict[str, Counter[str]] = defaultdict(Counter)
    for file, (sort, lines) in counted.items():
        code = "tests" if _is_test(file.path, tests) else "source"
        parts[code if sort == "code" else sort].update(lines)
    return Port(
        repository=repository.path.resolve().name,
        range=span,
        base=base,
        port=port,
        cloc=version,
        source=_effort(parts["source"]),
        tests=_effort(parts["tests"]),
        build=_effort(parts["build"]),
        documents=_effort(parts["documents"]),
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
