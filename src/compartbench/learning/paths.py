"""Turns the paths that runs used into a profile's lists."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from compartbench.access.model import NEW_NAMES
from compartbench.access.paths import ancestors, is_virtual, outermost, parent, walk, within
from compartbench.learning.folding import folded_looks, folded_outputs, folded_reads
from compartbench.learning.places import Places
from compartbench.measure.same_work.files import is_incidental
from compartbench.observing.model import Act, Usage, Use

_OPENING = (Act.READ, Act.LIST, Act.RUN)
_NAMING = (Act.MAKE, Act.REMOVE)
# The layout adds these to every profile.
_IMPLIED = frozenset({"/", "/bin", "/lib", "/lib64", "/tmp"})


def _kernel_path(path: str) -> str:
    """Without the numbers of processes, descriptors and terminals."""
    if path.startswith("/proc"):
        return "/proc/sys" if within(path, ["/proc/sys"]) else re.sub(r"/self.*", "", path)
    return re.sub(r"^(/dev/(?:pts|fd))/.*", r"\1", path)


def _on_files(use: Use) -> Use | None:
    """A socket with a path is a file to make or to write."""
    if not use.subject.startswith("/"):
        return None
    act = {Act.BIND: Act.MAKE, Act.CONNECT: Act.WRITE}.get(use.act, use.act)
    return Use(act, use.subject)


class Paths:
    """Of all the runs of one command, with links resolved."""

    def __init__(self, usages: Sequence[Usage], places: Places, workspace: str) -> None:
        self._places, self._workspace = places, workspace
        self._of: dict[Act, set[str]] = {act: set() for act in Act}
        # Opened to be read after the command had made them.
        self._read_back: set[str] = set()
        self._spelled: dict[str, str] = {}
        self.runs_its_own_work = False
        written = [self._add(usage) for usage in usages]
        # Names that it makes up: each run wrote some into the folder that no other run did.
        once = [each - set.intersection(*written) for each in written]
        folders = set.intersection(*(set(map(parent, each)) for each in once))
        self._made_up = {path for each in once for path in each if parent(path) in folders}

    def _add(self, usage: Usage) -> set[str]:
        written: set[str] = set()
        found_there = (use for use, errors in usage.failed.items() if "EEXIST" in errors)
        no_link = (use for use, errors in usage.failed.items() if "EINVAL" in errors)
        # The error itself says that the name is there, and may differ if it is not.
        looks = [Use(Act.LOOK, use.subject) for use in (*found_there, *no_link)]
        for use in filter(None, map(_on_files, (*usage.worked, *looks))):
            act = use.act
            at_link = usage.worked.get(Use(Act.LOOK_AT_LINK, use.subject), 0)
            if act is Act.LOOK_AT_LINK:
                continue
            follows = act not in _NAMING and (
                act is not Act.LOOK or usage.worked.get(use, 1) > at_link
            )
            way = walk(use.subject, follows)
            path = way.real
            is_ours = within(path, [self._workspace]) or path in ancestors(self._workspace)
            self.runs_its_own_work |= act is Act.RUN and (is_ours or path in written)
            if is_ours and (act is Act.LOOK or within(path, [self._workspace])):
                continue
            if is_incidental(path) and not is_virtual(path):
                # A runtime does without its notes, but is slower without its compiled code.
                folder = self._places.tool_folder(path)
                self._of[Act.READ] |= {folder} if folder else set()
                continue
            if act in (Act.READ, Act.RUN) and Path(path).is_dir():
                act = Act.LIST
            if act in _OPENING and within(path, written):
                self._read_back.add(path)
            elif act in (Act.MAKE, Act.CREATE):
                written.add(path)
            self._of[act].add(path)
            plain = os.path.normpath(use.subject)
            if act is Act.RUN and walk(plain).real == path:
                self._spelled[plain] = path
            self._of[Act.LOOK] |= {*way.links, *way.passed}
        return written

    def _tops(self, paths: Iterable[str]) -> set[str]:
        """Each path, or the outermost folder around it that the command made or removed."""
        named = self._of[Act.MAKE] | self._of[Act.REMOVE]
        return {next((a for a in [*ancestors(p)][::-1] if a in named), p) for p in paths}

    def _changes(self, in_place: bool) -> tuple[set[str], set[str], set[str]]:
        """What to write, what to create, and the folders in which it reads back what it creates."""
        places, of = self._places, self._of
        changed = of[Act.WRITE] | of[Act.CREATE] | of[Act.MAKE] | of[Act.REMOVE]
        write = {_kernel_path(p) if p[:4] == "/dev" else p for p in changed if is_virtual(p)}
        tools = {folder for path in changed if (folder := places.tool_folder(path))}
        tops = self._tops(p for p in changed if not is_virtual(p) and not within(p, tools))
        folders = folded_outputs(
            tops - {p for p in tops if p in of[Act.READ] - self._read_back}, places
        )
        write |= {f"{folder}/" for folder in (*tools, *folders)}
        create, reads_back = set(), set()
        for path in (each for each in tops if not within(each, {*tools, *folders})):
            is_folder, is_new = Path(path).is_dir(), path in of[Act.MAKE] | of[Act.CREATE]
            stays = os.path.lexists(path) and path not in of[Act.REMOVE]
            if is_folder and not is_new:
                # Only its times or its mode were set.
                create.add(path + NEW_NAMES)
            elif not is_new and stays:
                write.add(path)
            elif (
                in_place
                and stays
                and path not in self._made_up
                and (is_folder or path not in of[Act.MAKE])
            ):
                write.add(f"{path}/" if is_folder else path)
            else:
                by_chance = path in of[Act.MAKE] and not os.path.lexists(path)
                create.add(parent(path) + NEW_NAMES if by_chance or path in self._made_up else path)
                if any(within(each, [path]) for each in self._read_back):
                    reads_back.add(parent(path) + NEW_NAMES)
        return write, create, reads_back

    def lists(self, in_place: bool) -> dict[str, list[str]]:
        """With `in_place`, a new file is granted by itself, which means making it beforehand."""
        places, of = self._places, self._of
        write, create, reads_back = self._changes(in_place)
        writable = {path.rstrip("/") for path in write}
        own = writable | self._tops(of[Act.MAKE] | of[Act.CREATE]) - (
            of[Act.READ] - self._read_back
        )

        def lacking(paths: Iterable[str]) -> set[str]:
            return {path for path in paths if not within(path, own) and os.path.lexists(path)}

        seen = of[Act.READ] | of[Act.LIST] | of[Act.LOOK]
        kernel = {_kernel_path(path) for path in seen if is_virtual(path)} - {"/dev", "/dev/shm"}
        files, listed, looks = (
            lacking(path for path in of[act] if not is_virtual(path))
            for act in (Act.READ, Act.LIST, Act.LOOK)
        )
        shared = {f for path in files | listed if (f := places.shared_folder(path))}
        shared |= {
            f for path in looks if not Path(path).is_symlink() and (f := places.shared_folder(path))
        }
        files |= {path for path in of[Act.READ] & create if path not in self._read_back}
        files = {path for path in files if not within(path, shared)}
        harmless = shared | writable | of[Act.RUN] | set(filter(os.path.islink, looks))
        read = shared | folded_reads(files, listed, harmless, places)
        covered = read | writable
        trees = folded_looks({p for p in looks if not within(p, covered)}, covered | create, places)
        browse = {path for path in listed if not within(path, covered | trees)}
        named = covered | browse | trees | of[Act.RUN] | create | {places.directory}
        implied = named | _IMPLIED | {each for path in named | looks for each in ancestors(path)}
        implied |= {link for path in self._spelled for link in walk(path).links}
        look = {p for p in looks if p not in implied and not within(p, covered | trees)}
        run = {*self._spelled, *(of[Act.RUN] - set(self._spelled.values()))}
        if self.runs_its_own_work:
            # Such a program is a new file each time, so no list can hold it.
            read |= {p for p in lacking(run) if not within(p, [self._workspace])}
        return {
            "read": [*outermost((read | kernel) - writable), *sorted(reads_back)],
            "write": sorted(write),
            "create": sorted(create),
            "browse": sorted(browse),
            "look": sorted({*look, *(f"{tree}/" for tree in trees)}),
            "run": [] if self.runs_its_own_work else sorted(run),
        }
