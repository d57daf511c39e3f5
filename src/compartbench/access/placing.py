"""Lays a profile out on this machine's file system."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from compartbench.access.layout import Layout
from compartbench.access.model import NEW_NAMES, Profile
from compartbench.access.paths import (
    ancestors,
    entries,
    is_virtual,
    outermost,
    parent,
    walk,
    with_interpreters,
    within,
)
from compartbench.errors import InputError

# Each is a mount, and a thousand of them take about a second at every start.
MOST_HIDDEN = 1000
MOST_STAND_INS = 200
# Of these a namespace has its own, empty at first.
PRIVATE_FOLDERS = ("/tmp", "/dev/shm")


def c_library_paths() -> list[str]:
    """What every dynamic program needs, our launchers too: the loader, its folder and its cache."""
    loaders = with_interpreters(["/bin/sh"])[1:]
    folders = [parent(walk(loader).real) for loader in loaders]
    # Where the loader and the C library lie apart, as under musl or before the merged /usr.
    folders += [each for each in ("/lib64", "/usr/lib64") if Path(each, "libc.so.6").exists()]
    return [*loaders, *folders, *filter(os.path.exists, ["/etc/ld.so.cache"])]


class _Placer:
    def __init__(self, directory: str) -> None:
        self.links: dict[str, str] = {}
        self.folders: set[str] = set()
        self.hidden_files: list[str] = []
        self.hidden_folders: list[str] = []
        self.screens: dict[str, list[str]] = {}
        self.directory = self.real(directory)
        self.folders.add(self.directory)

    def real(self, path: str, follow_last: bool = True) -> str:
        way = walk(path.rstrip("/") or "/", follow_last)
        self.links |= way.links
        self.folders.update(way.passed)
        return way.real

    def reals(self, paths: Iterable[str]) -> set[str]:
        return {self.real(path) for path in paths}

    def look_at(self, paths: Iterable[str]) -> set[str]:
        """Gives those that are neither links nor folders."""
        files = set()
        for path in (self.real(each, follow_last=False) for each in paths):
            if os.path.islink(path):  # noqa: PTH114
                self.links[path] = os.readlink(path)  # noqa: PTH115
            elif os.path.isdir(path):  # noqa: PTH112
                self.folders.add(path)
            else:
                files.add(path)
        return files

    def hide_in(self, folder: str, named: set[str], on_the_way: set[str]) -> None:
        kept = (path for path in named | on_the_way if parent(path) == folder)
        self.screens[folder] = sorted(path.rpartition("/")[2] for path in kept)
        for entry in entries(folder):
            # A link leads only to what the sandbox holds anyway.
            if entry.path in named or entry.is_symlink():
                continue
            if entry.path in on_the_way and entry.is_dir():
                self.hide_in(entry.path, named, on_the_way)
            else:
                (self.hidden_folders if entry.is_dir() else self.hidden_files).append(entry.path)

    def stand_in_for(self, folder: str, named: set[str]) -> None:
        """So that a listing gives the same names, with nothing behind them."""
        for entry in [each for each in entries(folder) if each.path not in named][:MOST_STAND_INS]:
            if entry.is_symlink():
                self.links[entry.path] = os.readlink(entry.path)  # noqa: PTH115
            elif entry.is_dir():
                self.folders.add(entry.path)
            else:
                self.hidden_files.append(entry.path)


def lay_out(profile: Profile, directory: str, system_paths: Sequence[str]) -> Layout:
    """`system_paths` are granted beside it, as they are spelled."""
    placer = _Placer(directory)
    programs = with_interpreters(profile.run)
    base = [] if profile.system_files else c_library_paths()
    reads_back = placer.reals(parent(path) for path in profile.read if path.endswith(NEW_NAMES))
    read = placer.reals(p for p in (*profile.read, *programs, *base) if not p.endswith(NEW_NAMES))
    write, browse = placer.reals(profile.write), placer.reals(profile.browse)
    made = {placer.real(path, follow_last=False) for path in profile.create}
    trees = placer.reals(path for path in profile.look if path.endswith("/"))
    looks = [path for path in profile.look if not path.endswith("/")]
    seen = trees | placer.look_at([*looks, *filter(os.path.islink, ("/bin", "/lib", "/lib64"))])

    create_in = {parent(path) for path in made if not within(parent(path), write)}
    write |= {folder for folder in create_in if within(folder, read | trees)}
    create_in -= write
    shared = {each for each in create_in if each not in PRIVATE_FOLDERS and not is_virtual(each)}
    shared = set(filter(os.path.isdir, shared))
    # What is made or removed cannot be a mount point.
    unmounted = {p for p in read | write if is_virtual(p) or within(p, made)}
    absent = {path for path in read | write if not os.path.exists(path)}  # noqa: PTH110
    mount_write = set(outermost(write - unmounted - absent))
    mount_read = [p for p in outermost(read - unmounted - absent) if not within(p, mount_write)]
    mount_read = [path for path in mount_read if not within(path, system_paths)]

    whole = {*system_paths, *mount_read, *mount_write, "/proc", "/dev"}
    named = read | write | made | seen
    on_the_way = {each for path in named | browse | placer.folders for each in ancestors(path)}
    on_the_way |= browse | {placer.directory}
    for folder in outermost(shared):
        placer.hide_in(folder, named, on_the_way)
    if len(placer.hidden_files) + len(placer.hidden_folders) > MOST_HIDDEN:
        raise InputError(
            f"create: {min(shared)} holds more than {MOST_HIDDEN:,} other entries, each of which "
            "would have to be hidden. Have the command write into a folder of its own."
        )
    present = whole | shared | trees
    for folder in sorted(browse - set(PRIVATE_FOLDERS)):
        if not within(folder, present):
            placer.stand_in_for(folder, named | on_the_way)
    folders = {each for each in placer.folders | browse if not within(each, present)} - {"/"}
    is_sealed = placer.directory in folders and placer.directory not in PRIVATE_FOLDERS
    shown = (seen | (read & absent)) - made
    return Layout(
        read=mount_read,
        write=sorted(mount_write),
        rule_read=sorted(read & (unmounted | absent)),
        rule_write=sorted((write & unmounted) | (reads_back & create_in)),
        browse=outermost(browse | trees),
        create_in=sorted(create_in - reads_back),
        run=sorted(placer.reals([*programs, *base[:1]])) if programs else (),
        sealed_folders=[placer.directory] if is_sealed else [],
        spills="/tmp" in create_in,
        shared_folders=outermost(shared),
        empty_folders=sorted(folders),
        links={at: to for at, to in sorted(placer.links.items()) if not within(at, present)},
        shown_files=outermost(path for path in shown if not within(path, whole)),
        hidden_files=placer.hidden_files,
        hidden_folders=placer.hidden_folders,
        screens=placer.screens,
    )
