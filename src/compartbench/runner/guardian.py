"""A copy of this process that stands between it and the user's command.

It adopts the command's orphans and ends them all, also when we are killed.
"""

import ctypes
import os
import pickle
import signal
import sys
from collections import defaultdict
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple, NoReturn, TypeVar

from compartbench.errors import MeasurementError

_SET_PARENT_DEATH_SIGNAL, _SET_CHILD_SUBREAPER = 1, 36
Result = TypeVar("Result")


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, ctypes.c_ulong(value), 0, 0, 0)


def signal_at_parents_end(number: int) -> None:
    _prctl(_SET_PARENT_DEATH_SIGNAL, number)


def processes_by_parent() -> defaultdict[int, dict[int, list[bytes]]]:
    """Each with the fields of its stat file that follow its name."""
    found = defaultdict[int, dict[int, list[bytes]]](dict)
    for status in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError, IndexError):
            fields = status.read_bytes().rpartition(b")")[2].split()
            found[int(fields[1])][int(status.parent.name)] = fields
    return found


def children_of(process: int) -> list[int]:
    return sorted(processes_by_parent()[process])


def _end_children() -> None:
    # Only we can reap our children, so their ids cannot have passed to another process.
    while left := children_of(os.getpid()):
        for process in left:
            with suppress(PermissionError):
                os.kill(process, signal.SIGKILL)
            os.waitpid(process, 0)


class Received(NamedTuple):
    number: int
    # The terminal signals a whole group, so the command may have got it too.
    from_terminal: bool


class Guardian:
    """Signal N from the terminal comes to it as SIGRTMIN + N, and our end as SIGRTMIN itself."""

    def __init__(self, passed_on: Collection[int]) -> None:
        self.group = os.getpgrp()
        marked = (signal.SIGRTMIN + number for number in (0, *passed_on))
        self.awaited = {*passed_on, *marked, signal.SIGCHLD}
        # The command starts with the mask that we had.
        self.mask = signal.pthread_sigmask(signal.SIG_BLOCK, self.awaited)

    def stand_aside(self) -> None:
        """Once the command has started in our group, so that a kill of that group spares us."""
        os.setpgid(0, 0)

    def next_signal(self, seconds: float = 3600) -> Received | None:
        if not (info := signal.sigtimedwait(self.awaited, seconds)):
            return None
        if info.si_signo == signal.SIGRTMIN:
            raise MeasurementError("compartbench was killed")
        if info.si_signo > signal.SIGRTMIN:
            return Received(info.si_signo - signal.SIGRTMIN, from_terminal=True)
        return Received(info.si_signo, from_terminal=not info.si_pid)


def _guard(
    guardian: Guardian, work: Callable[[Guardian], object], parent: int, answer: IO[bytes]
) -> NoReturn:
    try:
        _prctl(_SET_CHILD_SUBREAPER, 1)
        signal_at_parents_end(signal.SIGRTMIN)
        try:
            outcome = work(guardian) if os.getppid() == parent else None
        except Exception as error:
            outcome = error
        _end_children()
        answer.write(pickle.dumps(outcome))
        answer.flush()
    finally:
        os._exit(0)


def guarded(work: Callable[[Guardian], Result], passed_on: Collection[int]) -> Result:
    """Does `work` in the guardian, which gets these signals of ours, and gives its result."""
    guardian, parent = Guardian(passed_on), os.getpid()
    try:
        with os.fdopen(os.memfd_create("answer"), "w+b") as answer:
            if not (process := os.fork()):
                _guard(guardian, work, parent, answer)
            while not os.waitpid(process, os.WNOHANG)[0]:
                received = guardian.next_signal(1)
                if received and received.number != signal.SIGCHLD:
                    os.kill(process, received.number + signal.SIGRTMIN * received.from_terminal)
            answer.seek(0)
            pickled = answer.read()
    finally:
        while signal.sigtimedwait(guardian.awaited, 0):
            pass
        signal.pthread_sigmask(signal.SIG_SETMASK, guardian.mask)
    if not pickled:
        raise MeasurementError("the process that watched the command was killed")
    outcome: Result = pickle.loads(pickled)
    if isinstance(outcome, Exception):
        raise outcome
    return outcome
