"""Turns what `tally read` prints into a trace."""

import os
import stat
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

from compartbench.policy.families import Shell, source_packages
from compartbench.results.crossings import LoadedObject, Trace, Unseen, calls_from

ARCHITECTURES = {"EM_X86_64": "x86_64", "EM_AARCH64": "aarch64"}
# The number of strings that follow each kind of entry (native/tracer/count.c).
_FIELDS = {"call": 3, "library": 4, "started": 4, "exec": 4, "unseen": 4, "own-time": 0, "bytes": 1}

Entries = Counter[tuple[str, ...]]


def parse_tally(text: str) -> Entries:
    entries: Entries = Counter()
    for line in text.splitlines():
        count, _, rest = line.partition(" ")
        kind, *fields = (unquote(word, errors="backslashreplace") for word in rest.split(" "))
        if count.isdecimal() and len(fields) == _FIELDS.get(kind):
            entries[kind, *fields] += int(count)
    return entries


def program_time(cpu: float, entries: Entries, before: Entries) -> float | None:
    """`cpu`, without the time that the tracer took to patch the libraries."""
    left = cpu - (entries["own-time",] - before["own-time",])
    return left if left > 0 else None


def _of_kind(entries: Entries, kind: str) -> list[tuple[str, ...]]:
    return sorted(entry[1:] for entry in entries if entry[0] == kind)


def _absolute(directory: str, path: str) -> str:
    return os.path.normpath(Path(directory, path))


def inspect_program(path: str) -> tuple[str, str] | None:
    """An ELF file's architecture and its loader, which a static program lacks."""
    try:
        with Path(path).open("rb") as file:
            elf = ELFFile(file)
            loaders = [os.fsdecode(each.data()) for each in elf.iter_segments("PT_INTERP")]
            return ARCHITECTURES.get(elf["e_machine"], ""), "".join(loaders[:1])
    except (OSError, ELFError):
        return None


def _executed(path: str) -> str:
    """The file itself, or a script's interpreter."""
    with suppress(OSError):
        if Path(path).is_file():
            with Path(path).open("rb") as file:
                first = file.readline(256)
            if first.startswith(b"#!") and first[2:].split():
                return os.fsdecode(first[2:].split()[0])
    return path


def _why_silent(path: str, architecture: str) -> str | None:
    """None for a file that the kernel does not run, such as a script without `#!`."""
    if not os.access(path := _executed(path), os.R_OK):
        return "silent"
    try:
        program = inspect_program(path)
        if not program:
            return None
        if not program[1]:
            return "static"
        is_set_id = Path(path).stat().st_mode & (stat.S_ISUID | stat.S_ISGID)
        if is_set_id or "security.capability" in os.listxattr(path):
            return "setuid"
    except OSError:
        return "silent"
    return "foreign" if program[0] != architecture or "musl" in program[1] else "silent"


def _unseen_programs(entries: Entries, architecture: str | None) -> Iterator[Unseen]:
    """Those that were asked for and never started the tracer. Only local ones can be examined."""
    started = {_absolute(directory, path) for _, directory, path, _ in _of_kind(entries, "started")}
    nameless = {path for how, _, path, _ in _of_kind(entries, "started") if how == "descriptor"}
    loaded = {os.path.realpath(each.path) for each in _libraries(entries).values()}
    for how, directory, path, search in _of_kind(entries, "exec"):
        places = [_absolute(directory, str(Path(each, path))) for each in search.split(":")]
        # One that was started through a descriptor knows only its file, or its interpreter's.
        files = (os.path.realpath(_executed(each)) for each in places if architecture)
        if how == "followed" and (started.intersection(places) or nameless.intersection(files)):
            continue
        if architecture and path and not path.endswith(" (deleted)"):
            path = next((each for each in places if os.access(each, os.X_OK)), "")
            if not path:
                continue
        why = "cleared" if how == "cleared" else "silent"
        if why == "silent" and architecture:
            why = _why_silent(path, architecture) or ""
        # The loader looks static too, and reports the program that it was asked to run.
        if why and not (why == "static" and os.path.realpath(path) in loaded):
            yield Unseen(why=why, caller=path or "a child process")


def _libraries(entries: Entries) -> dict[str, LoadedObject]:
    """By the path that the loader knows. Without a SONAME, only that tells two files apart."""
    libraries, files = {}, defaultdict(set)
    for name, directory, path, _ in _of_kind(entries, "library"):
        libraries[path] = LoadedObject(name=name, path=_absolute(directory, path))
        files[name].add(os.path.realpath(libraries[path].path))
    for library in libraries.values():
        if len(files[library.name]) > 1 and not library.name.startswith(("/", "lib")):
            library.name = library.path
    return libraries


def assemble(
    entries: Entries, before: Entries, shell: Shell, architecture: str | None, subject: str
) -> Trace:
    """The calls in `before` are left out. `architecture` is None for another machine's trace."""
    libraries = _libraries(entries)
    packages = (
        source_packages([each.path for each in libraries.values()], shell) if libraries else {}
    )
    for library in libraries.values():
        library.package = packages.get(library.path, "")

    def name(path: str) -> str:
        return libraries[path].name if path in libraries else path.rpartition("/")[2]

    counts: Counter[tuple[str, str, str]] = Counter()
    unseen = {(each.why, each.caller, "", "") for each in _unseen_programs(entries, architecture)}
    for caller, callee, symbol in _of_kind(entries, "call"):
        key = ("call", caller, callee, symbol)
        counts[name(caller), name(callee), symbol] += entries[key] - before[key]
        if symbol == "dlmopen":
            unseen.add(("namespace", name(caller), "", ""))
    for why, caller, callee, symbol in _of_kind(entries, "unseen"):
        unseen.add((why, name(caller), name(callee), symbol))
    sizes: Counter[str] = Counter()
    for (callee,) in _of_kind(entries, "bytes"):
        sizes[name(callee)] += entries["bytes", callee] - before["bytes", callee]
    return Trace(
        format=1,
        source="tracer",
        subject=os.fsencode(subject).decode(errors="backslashreplace"),
        libraries=sorted({x.name: x for x in libraries.values()}.values(), key=lambda x: x.name),
        calls=calls_from(counts),
        bytes=sizes,
        unseen=[Unseen(why=w, caller=a, callee=b, symbol=s) for w, a, b, s in sorted(unseen)],
    )
