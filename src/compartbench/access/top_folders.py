"""The granted paths, for a mechanism that hides and shows files one top folder at a time."""

from collections.abc import Sequence

from compartbench.access.paths import within

# The kernel fills these, so single entries cannot be picked out of them.
_KERNELS = ("proc", "sys", "dev")


def by_top_folder(granted: Sequence[str], directory: str) -> dict[str, list[str]]:
    """`inner_paths` are those whose top folder is not granted whole; `tmp_paths`, those in /tmp.

    `bare_folders` holds the working directory if no grant makes it exist. It is among the other
    paths too, so what is in it must be hidden.
    """
    exists = within(directory, set(granted)) or any(within(each, {directory}) for each in granted)
    bare = [] if exists else [directory]
    paths = [*granted, *bare]
    tops = {path: path.split("/")[1] or "*" for path in paths}
    whole = {top for path, top in tops.items() if path.count("/") == 1} | set(_KERNELS)
    return {
        "bare_folders": bare,
        "top_folders": [f"/{top}" for top in dict.fromkeys(tops.values())],
        "tmp_paths": [path for path, top in tops.items() if top == "tmp"],
        "inner_paths": [path for path, top in tops.items() if not whole & {top, "*"}],
    }
