"""Reads CheriBSD's own traces of compartment transitions, as `kdump` prints them."""

import gzip
import io
import re
import zlib
from collections import Counter, OrderedDict, deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

from compartbench.errors import InputError
from compartbench.results.crossings import Trace, Unseen, calls_from, write_trace
from compartbench.results.folder import RunWriter

MARKER = "RTLD: c18n:"
_GZIP = b"\x1f\x8b"
_BAD_GZIP = (EOFError, zlib.error, gzip.BadGzipFile)
MAX_LINE = 1 << 14
MAX_FUNCTIONS = 500_000
# Of the calls in progress that are remembered. A longjmp leaves some that never return.
MAX_DEPTH = 1000
MAX_THREADS = 100_000

_SYMBOL = r" at (?:\[\d+\] )?(?P<symbol>\S+)(?: \(\w+\))*"
_FORMS = [
    re.compile(form + _SYMBOL)
    for form in (
        r"(?P<caller>(?:(?! -> | <- ).)+) (?P<verb>->|<-) (?P<callee>.+?)",
        r"(?P<verb>enter|leave) (?P<callee>(?:(?! from | to ).)+) (?:from|to) (?P<caller>.+?)",
        r"(?P<verb>enter|leave) (?P<callee>.+?)(?P<caller>)",
    )
]
# PID, with -H a thread, the command, and with -T a time.
_HEAD = re.compile(r"\s*(?P<thread>\d+(?:\s+\d+)?)\s+(?P<command>\S+)")
_KINDS = "USER|CALL|RET|NAMI|PSIG|CSW|PFLT"
_RECORD = re.compile(rf"^\s*\d+\s+(?:\S+\s+){{1,5}}(?:{_KINDS})\s", re.MULTILINE)


class _Transition(NamedTuple):
    enters: bool
    # Caller, callee and symbol. The earliest form names no caller.
    edge: tuple[str, str, str]


@lru_cache(maxsize=1 << 14)
def _parse(body: str) -> _Transition | None:
    body = " ".join(body.split())
    for form in _FORMS:
        if found := form.fullmatch(body):
            edge = found["caller"], found["callee"], found["symbol"]
            return _Transition(found["verb"] in ("->", "enter"), edge)
    return None


class _Stacks:
    """Finds the caller where a record does not name it: the callee of the call in progress."""

    def __init__(self) -> None:
        self._threads: OrderedDict[str, deque[tuple[str, str, str]]] = OrderedDict()

    def caller(self, head: str, transition: _Transition) -> str:
        found = _HEAD.match(head)
        thread, command = (found["thread"], found["command"]) if found else ("", "program")
        stack = self._threads.pop(thread, None) or deque(maxlen=MAX_DEPTH)
        caller = stack[-1][1] if stack else f"/{command}"
        if transition.enters:
            stack.append(transition.edge)
        elif transition.edge in stack:
            while stack.pop() != transition.edge:
                pass
        if stack:
            self._threads[thread] = stack
        if len(self._threads) > MAX_THREADS:
            self._threads.popitem(last=False)
        return caller


@contextmanager
def _opened(path: Path) -> Iterator[io.TextIOWrapper]:
    with path.open("rb") as file:
        content = gzip.GzipFile(fileobj=file) if file.peek().startswith(_GZIP) else file
        yield io.TextIOWrapper(content, "utf-8-sig", "replace")


def looks_like_kdump(path: Path) -> bool:
    """A look at a pipe would use its start up. Only a trace is so large as to need one."""
    try:
        if path.is_fifo():
            return True
        with _opened(path) as file:
            start = file.read(MAX_LINE)
    except _BAD_GZIP:
        # Only a trace may be compressed, and its reader says what is wrong.
        return True
    except OSError:
        return False
    return MARKER in start or bool(_RECORD.search(start))


def calls_in(path: Path) -> Iterator[tuple[str, str, str]]:
    """The caller, callee and symbol of each."""
    stacks = _Stacks()
    with _opened(path) as file:
        for number, line in enumerate(iter(partial(file.readline, MAX_LINE), ""), 1):
            if len(line) == MAX_LINE:
                raise InputError(f"{path}: line {number}: longer than the limit of 16 KiB")
            head, marker, body = line.partition("c18n:")
            if not marker or not head.rstrip().endswith("RTLD:"):
                continue
            transition = _parse(body)
            # kdump may have been stopped in the middle of a line, even of a name.
            if not line.endswith("\n") and not (transition and line.rstrip().endswith(")")):
                return
            if not transition:
                raise InputError(
                    f"{path}: line {number}: not a transition in any known form: "
                    f"{body.strip()[:80]!r}"
                )
            edge = transition.edge
            if not edge[0]:
                edge = (stacks.caller(head, transition), *edge[1:])
            if transition.enters:
                yield edge


def read_kdump(paths: Sequence[Path]) -> Trace:
    counts: Counter[tuple[str, str, str]] = Counter()
    for path in paths:
        edge = None
        try:
            for edge in calls_in(path):
                counts[edge] += 1
                if len(counts) > MAX_FUNCTIONS:
                    raise InputError(f"{path}: more than the limit of {MAX_FUNCTIONS:,} functions")
        except _BAD_GZIP as error:
            raise InputError(f"{path}: a damaged gzip file: {error}") from None
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from None
        if not edge:
            about_pipes = " Only a trace can come through a pipe." if path.is_fifo() else ""
            raise InputError(
                f"{path}: no call is marked '{MARKER}'. Record with LD_UTRACE_COMPARTMENT=1 and "
                "`ktrace -i -t u`, and save the output of a purecap `kdump` as UTF-8 text."
                + about_pipes
            )
    within = sum(calls for (caller, callee, _), calls in counts.items() if caller == callee)
    return Trace(
        format=1,
        source="kdump",
        subject=", ".join(path.name.encode(errors="replace").decode() for path in paths),
        calls=calls_from(counts),
        unseen=[Unseen(why="policy")],
        within=within,
    )


def import_kdump(out: Path, paths: Sequence[Path]) -> Trace:
    """Makes one trace of all the files together."""
    with RunWriter(out) as writer:
        trace = read_kdump(paths)
        write_trace(writer, trace)
    return trace
