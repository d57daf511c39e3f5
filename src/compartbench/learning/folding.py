"""Shortens lists of paths, by naming a folder where that grants nothing more that matters."""

from collections import Counter
from collections.abc import Collection
from pathlib import PurePosixPath

from compartbench.access.paths import ancestors, entries, outermost, parent, within
from compartbench.access.secrets import is_secret_file
from compartbench.learning.places import Places

# From this many used files on, a folder of code is named whole.
MANY = 12
_CODE = frozenset(
    ".py .pyc .pyi .typed .js .mjs .cjs .ts .map .class .jar .h .hpp .so .rb .pm .lua".split()  # noqa: SIM905
)


def _only_code_is_left(folder: str, used: Collection[str]) -> bool:
    return all(
        entry.path in used
        or (
            _only_code_is_left(entry.path, used)
            if entry.is_dir(follow_symlinks=False)
            else PurePosixPath(entry.name).suffix in _CODE and not is_secret_file(entry.path)
        )
        for entry in entries(folder)
    )


def _deepest_first(paths: Collection[str], places: Places) -> list[tuple[str, int]]:
    counts = Counter(folder for path in paths for folder in ancestors(path))
    open_to_us = (pair for pair in counts.items() if not places.is_guarded(pair[0]))
    return sorted(open_to_us, key=lambda pair: -pair[0].count("/"))


def _all_used(folder: str, used: Collection[str]) -> bool:
    inside = entries(folder)
    return bool(inside) and all(entry.path in used for entry in inside)


def folded_reads(
    files: set[str], listed: Collection[str], others: set[str], places: Places
) -> set[str]:
    """`others` are readable anyway. A folder that it lists would show it a new file in any case."""
    used = set(files)
    for folder, count in _deepest_first(files, places):
        whole = (folder in listed or count >= MANY) and _all_used(folder, used | others)
        is_code = count >= MANY and any(
            parent(path) == folder and PurePosixPath(path).suffix in _CODE for path in files
        )
        if whole or (is_code and _only_code_is_left(folder, used | others)):
            used.add(folder)
    return set(outermost(used))


def folded_outputs(outputs: set[str], places: Places) -> set[str]:
    """Folders that hold nothing but what it wrote."""
    folders = {parent(path) for path in outputs}
    return {
        folder
        for folder in folders
        if not places.is_guarded(folder) and not within(folder, ("/dev", "/proc", "/sys"))
        if PurePosixPath(folder).name and all(entry.path in outputs for entry in entries(folder))
    }


def folded_looks(looks: set[str], others: set[str], places: Places) -> set[str]:
    """The folders in which it checks on everything, as `git status` and `du` do."""
    used, trees = looks | others, set()
    # A folder counts as seen only once all that is in it has been.
    used -= {path for path in looks if entries(path)}
    for folder, count in _deepest_first(looks, places):
        if _all_used(folder, used):
            used.add(folder)
            trees |= {folder} if count >= MANY // 2 else set()
    return set(outermost(trees))
