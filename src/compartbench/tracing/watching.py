"""Runs a command as its shell would, and waits for it and for any daemons that it leaves."""

import contextlib
import ctypes
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

_PR_SET_CHILD_SUBREAPER = 36
_SI_KERNEL = 0x80
_ENDINGS = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT}
_WATCHED = {*_ENDINGS, signal.SIGCHLD, signal.SIGUSR1}
GRACE_SECONDS = 5
NOTICE_SECONDS = 1


@dataclass
class Ending:
    status: int = 0
    # Nanoseconds, of the whole process tree, since the last mark.
    cpu: float = 0


def _children(process: int) -> list[int]:
    found: list[int] = []
    with contextlib.suppress(OSError):
        for thread in Path(f"/proc/{process}/task").iterdir():
            with contextlib.suppress(OSError):
                found += map(int, (thread / "children").read_text().split())
    return found


def _cpu_below(process: int) -> float:
    """Of the descendants that still run, and of those that they have waited for."""
    total = 0.0
    for child in _children(process):
        with contextlib.suppress(OSError):
            fields = Path(f"/proc/{child}/stat").read_bytes().rpartition(b")")[2].split()
            total += sum(map(int, fields[11:15])) * 1e9 / os.sysconf("SC_CLK_TCK")
        total += _cpu_below(child)
    return total


@contextlib.contextmanager
def _as_reaper() -> Iterator[set[int | signal.Signals]]:
    """Orphans become our children, and signals wait to be asked for."""
    prctl = ctypes.CDLL(None).prctl
    prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, _WATCHED)
    try:
        yield mask
    finally:
        while signal.sigtimedwait(_WATCHED, 0):
            pass
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        prctl(_PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0)


class _Watch:
    def __init__(self, command: int, mark: Callable[[], None]) -> None:
        self.command: int | None = command
        self.ending = Ending()
        self._mark, self._marked_cpu, self._reaped_cpu = mark, 0.0, 0.0
        self._asked_to_end: set[int] = set()
        self._stopping = self._lingering = False
        self.timers: dict[Callable[[], None], float] = {}

    def after(self, seconds: float, action: Callable[[], None]) -> None:
        self.timers.setdefault(action, time.monotonic() + seconds)

    def mark(self) -> None:
        self._marked_cpu = self._reaped_cpu + _cpu_below(os.getpid())
        self._mark()

    def stop(self) -> None:
        self._stopping = True
        self.pass_on(signal.SIGTERM)
        self.after(GRACE_SECONDS, self._kill)

    def pass_on(self, number: int) -> None:
        if self.command:
            os.kill(self.command, number)

    def _kill(self) -> None:
        # Only we can reap our children, so their ids cannot have passed to another process.
        for child in _children(os.getpid()):
            os.kill(child, signal.SIGKILL)
        self.after(0.01, self._kill)

    def _notice(self) -> None:
        message = "The command has left processes running. They are counted until they end;"
        print(f"compartbench: {message} Ctrl-C ends them.", file=sys.stderr, flush=True)

    def reap(self) -> bool:
        """Returns whether any process is left."""
        try:
            while True:
                process, status, usage = os.wait4(-1, os.WNOHANG)
                if not process:
                    break
                self._reaped_cpu += (usage.ru_utime + usage.ru_stime) * 1e9
                if process == self.command:
                    code = os.waitstatus_to_exitcode(status)
                    self.command, self.ending.status = None, code if code >= 0 else 128 - code
        except ChildProcessError:
            self.ending.cpu = self._reaped_cpu - self._marked_cpu
            return False
        if not self.command and self._stopping:
            for child in set(_children(os.getpid())) - self._asked_to_end:
                self._asked_to_end.add(child)
                os.kill(child, signal.SIGTERM)
            self.after(GRACE_SECONDS, self._kill)
        elif not self.command and not self._lingering:
            self._lingering = True
            self.after(NOTICE_SECONDS, self._notice)
        return True

    def wait(self) -> None:
        soonest = min(self.timers.values(), default=time.monotonic() + 3600)
        received = signal.sigtimedwait(_WATCHED, max(soonest - time.monotonic(), 0))
        if received and received.si_signo == signal.SIGUSR1:
            self.mark()
        elif received and received.si_signo in _ENDINGS:
            if signal.getsignal(received.si_signo) == signal.SIG_IGN:
                return
            # The terminal has told the command itself, which may well choose to go on.
            self._stopping = True
            if received.si_code != _SI_KERNEL:
                self.pass_on(received.si_signo)
        for action in [each for each, due in self.timers.items() if due <= time.monotonic()]:
            del self.timers[action]
            action()


def run_to_end(
    argv: Sequence[str],
    program: str,
    environment: Mapping[str, str],
    mark: Callable[[], None],
    mark_after: float | None = None,
    stop_after: float | None = None,
) -> Ending:
    """Calls `mark` after `mark_after` seconds, and on each SIGUSR1."""
    with _as_reaper() as mask:
        python_ignores = (signal.SIGPIPE, signal.SIGXFSZ)
        command = os.posix_spawn(
            program, list(argv), environment, setsigmask=mask, setsigdef=python_ignores
        )
        watch = _Watch(command, mark)
        if mark_after is not None:
            watch.after(mark_after, watch.mark)
        if stop_after is not None:
            watch.after(stop_after, watch.stop)
        while watch.reap():
            watch.wait()
    return watch.ending
