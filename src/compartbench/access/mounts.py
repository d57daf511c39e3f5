"""A layout as plain mounts, for the formats that can make neither a link nor a file."""

import os
from collections.abc import Sequence
from pathlib import Path

from compartbench.access.layout import Layout
from compartbench.access.paths import ancestors, is_virtual, parent, walk, within
from compartbench.mechanisms.oci import Mount, mount


def _finds_libraries_beside_itself(program: str) -> bool:
    if not Path(program).is_file() or not os.access(program, os.R_OK | os.X_OK):
        return False
    with Path(program).open("rb") as file:
        start = file.read(1 << 20)
    return start.startswith(b"\x7fELF") and b"$ORIGIN" in start


def folders_of_real_links(layout: Layout) -> list[str]:
    """Such a program fails under another name, so the folders with its links are mounted whole."""
    needed = (link for link in layout.links if _finds_libraries_beside_itself(walk(link).real))
    folders = {parent(link) for link in needed}
    return sorted(each for each in folders if each.endswith(("/bin", "/sbin", "/alternatives")))


def aliases(layout: Layout, read: Sequence[str]) -> dict[str, str]:
    """In place of each link, what it leads to is mounted under its name too."""
    granted = {*read, *layout.write, *layout.shown_files, *layout.shared_folders}
    found = {folder: folder for folder in folders_of_real_links(layout)}
    granted |= set(found)
    targets = {link: walk(link).real for link in layout.links if parent(link) not in found}
    for link, real in targets.items():
        if within(real, granted) or (is_virtual(real) and real.startswith("/dev")):
            found[link] = real
    # A link to a folder of which only parts are granted, some of them perhaps links again.
    for _ in range(3):
        parts = {**{path: path for path in granted}, **found}
        for link, real in targets.items():
            inside = (path for path in parts if path.startswith(f"{real}/"))
            found |= {link + path.removeprefix(real): parts[path] for path in inside}
    return {
        path: real
        for path, real in sorted(found.items())
        if os.path.exists(real) and not within(parent(path), found)  # noqa: PTH110
    }


def roughly_readable(layout: Layout, system_paths: Sequence[str]) -> list[str]:
    """Beside the system's files, for a tool that mounts each path where it is, through links."""
    shown = filter(os.path.exists, layout.shown_files)
    paths = [*layout.read, *shown, *aliases(layout, [*system_paths, *layout.read])]
    covered = {*system_paths, *layout.shared_folders}
    return [path for path in dict.fromkeys(paths) if not within(path, covered)]


def oci_mounts(layout: Layout | None, read: Sequence[str]) -> list[Mount]:
    """Those beside the profile's plain `read` and `write`."""
    if not layout:
        return []
    writable = {*layout.write, *layout.shared_folders}
    binds = {path: path for path in (*layout.shared_folders, *layout.shown_files)}
    binds = {path: real for path, real in binds.items() if os.path.exists(real)}  # noqa: PTH110
    binds |= aliases(layout, read)
    sealed = {*layout.sealed_folders, *layout.hidden_folders}
    # The runtime makes the folders that lead to a mount.
    leading = {each for path in (*read, *layout.write, *binds) for each in ancestors(path)}
    sealed |= set(layout.empty_folders) - leading - {"/tmp"}
    mounts = [
        mount(path, "tmpfs", "tmpfs", "nosuid", "nodev", "ro", "mode=755")
        for path in sorted(sealed)
    ]
    for path, real in binds.items():
        changes = within(real, writable) and real not in (*layout.shown_files, *read)
        mounts.append(mount(path, "bind", real, "rbind", "rw" if changes else "ro"))
    hidden = list(layout.hidden_files)
    # What is hidden in a shared folder must be so under each of its names.
    for path, real in binds.items():
        if path != real and real in layout.shared_folders:
            inside = [each for each in layout.hidden_files if each.startswith(f"{real}/")]
            hidden += [path + each.removeprefix(real) for each in inside]
            inside = [each for each in layout.hidden_folders if each.startswith(f"{real}/")]
            mounts += [mount(path + p.removeprefix(real), "tmpfs", "tmpfs", "ro") for p in inside]
    return mounts + [mount(path, "bind", "/dev/null", "bind", "ro", "nodev") for path in hidden]
