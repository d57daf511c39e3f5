"""Finds which old file each new one continues, by what they hold and not by where they are."""

import os
import subprocess
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from compartbench.errors import MeasurementError


def _alike(scratch: Path) -> Iterator[tuple[str, str]]:
    """The copies in old/ and new/ that git takes for one file. No path is on both sides."""
    options = ("--no-index", "--no-ext-diff", "-z", "-M", "-l0", "--name-status", "--diff-filter=R")
    done = subprocess.run(["git", "diff", *options, "old", "new"], cwd=scratch, capture_output=True)
    if done.returncode > 1:
        raise MeasurementError(f"git diff failed: {os.fsdecode(done.stderr)[-400:]}")
    fields = os.fsdecode(done.stdout).split("\0")
    yield from zip(fields[1::3], fields[2::3], strict=False)


def _by_name(paths: Iterable[str]) -> dict[str, str]:
    """Only the names that one path has."""
    named = defaultdict(list)
    for path in paths:
        named[path.rpartition("/")[2]].append(path)
    return {name: own[0] for name, own in named.items() if len(own) == 1}


def origins(scratch: Path, old: Mapping[str, str], new: Mapping[str, str]) -> dict[str, str]:
    """By new path, the old one. `old` and `new` give the copy in `scratch` of each changed path."""
    paths = {copy: path for side in (old, new) for path, copy in side.items()}
    found = (
        {paths[after]: paths[before] for before, after in _alike(scratch)} if old and new else {}
    )
    # A file that was mostly rewritten is still known by its place, or else by its name.
    left = old.keys() - found.values()
    found |= {path: path for path in left & (new.keys() - found.keys())}
    before, after = _by_name(old.keys() - found.values()), _by_name(new.keys() - found.keys())
    return found | {after[name]: before[name] for name in before.keys() & after.keys()}
