"""Runs a command as its shell would, and waits for it and for any daemons that it leaves."""

import os
import signal
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from compartbench.runner.guardian import Guardian, children_of, guarded, processes_by_parent

_ENDINGS = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT}
GRACE_SECONDS = 5
NOTICE_SECONDS = 1


@dataclass
class Ending:
    status: int = 0
    # Nanoseconds, of the whole process tree, since the last mark.
    cpu: float = 0
    # What each mark gave.
    marks: list[str] = field(default_factory=list)


def _cpu_below(process: int) -> float:
    """Of the descendants that still run, and of those that they have waited for."""
    below, parents, ticks = processes_by_parent(), [process], 0
    for parent in parents:
        parents += below[parent]
        ticks += sum(int(each) for fields in below[parent].values() for each in fields[11:15])
    return ticks * 1e9 / os.sysconf("SC_CLK_TCK")


class _Watch:
    def __init__(self, command: int, mark: Callable[[], str]) -> None:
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
        self.ending.marks.append(self._mark())

    def stop(self) -> None:
        self._stopping = True
        self.pass_on(signal.SIGTERM)
        self.after(GRACE_SECONDS, self._kill)

    def pass_on(self, number: int) -> None:
        if self.command:
            os.kill(self.command, number)

    def _kill(self) -> None:
        # Only we can reap our children, so their ids cannot have passed to another process.
        for child in children_of(os.getpid()):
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
            for child in set(children_of(os.getpid())) - self._asked_to_end:
                self._asked_to_end.add(child)
                os.kill(child, signal.SIGTERM)
            self.after(GRACE_SECONDS, self._kill)
        elif not self.command and not self._lingering:
            self._lingering = True
            self.after(NOTICE_SECONDS, self._notice)
        return True

    def wait(self, guardian: Guardian) -> None:
        soonest = min(self.timers.values(), default=time.monotonic() + 3600)
        received = guardian.next_signal(max(soonest - time.monotonic(), 0))
        if received and received.number == signal.SIGUSR1:
            self.mark()
        elif received and received.number in _ENDINGS:
            if signal.getsignal(received.number) == signal.SIG_IGN:
                return
            # The terminal has told the command itself, which may well choose to go on.
            self._stopping = True
            if not received.from_terminal:
                self.pass_on(received.number)
        for action in [each for each, due in self.timers.items() if due <= time.monotonic()]:
            del self.timers[action]
            action()


def run_to_end(
    argv: Sequence[str],
    program: str,
    environment: Mapping[str, str],
    mark: Callable[[], str],
    mark_after: float | None = None,
    stop_after: float | None = None,
) -> Ending:
    """Calls `mark` after `mark_after` seconds, and on each SIGUSR1."""

    def run(guardian: Guardian) -> Ending:
        python_ignores = (signal.SIGPIPE, signal.SIGXFSZ)
        command = os.posix_spawn(
            program, list(argv), environment, setsigmask=guardian.mask, setsigdef=python_ignores
        )
        guardian.stand_aside()
        watch = _Watch(command, mark)
        if mark_after is not None:
            watch.after(mark_after, watch.mark)
        if stop_after is not None:
            watch.after(stop_after, watch.stop)
        while watch.reap():
            watch.wait(guardian)
        return watch.ending

    return guarded(run, {*_ENDINGS, signal.SIGUSR1})
