"""Runs one step on this machine in our place: its input, output and signals are ours."""

import ctypes
import os
import signal
import subprocess
import sys
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from compartbench.environment import callers_environment
from compartbench.targets.trial import Step

_PASSED_ON = {
    *(signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM),
    *(signal.SIGUSR1, signal.SIGUSR2, signal.SIGALRM, signal.SIGWINCH),
}
_SET_PARENT_DEATH_SIGNAL, _SET_CHILD_SUBREAPER = 1, 36


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, ctypes.c_ulong(value), 0, 0, 0)


def _children(process: int) -> list[int]:
    found = []
    for status in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            if int(status.read_bytes().rpartition(b")")[2].split()[1]) == process:
                found.append(int(status.parent.name))
    return sorted(found)


def _command_below(process: int, launchers: Collection[Path]) -> int:
    """A launcher that stays as a parent would die of a signal, and take the command with it."""
    waiting = [process]
    for each in waiting:
        with suppress(OSError):
            if Path(f"/proc/{each}/exe").readlink() not in launchers:
                return each
        waiting += _children(each)
    return process


def _pass_on(received: signal.struct_siginfo, command: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        if received.si_pid:
            os.kill(command, received.si_signo)
        elif (group := os.getpgid(command)) != os.getpgrp():
            # From the terminal, which means a whole group, and has reached ours itself.
            os.killpg(group, received.si_signo)


def _reap(process: subprocess.Popen[bytes], ours: Collection[int]) -> None:
    """Orphans come to us, and would pile up under a server."""
    for orphan in set(_children(os.getpid())) - {process.pid, *ours}:
        os.waitpid(orphan, os.WNOHANG)


def _end_leftovers(ours: Collection[int]) -> None:
    while left := set(_children(os.getpid())) - set(ours):
        for process in left:
            with suppress(PermissionError):
                os.kill(process, signal.SIGKILL)
            os.waitpid(process, 0)


def run_in_foreground(step: Step, launchers: Collection[str], new_session: bool) -> int:
    """Gives the exit status, or minus the signal that ended it. As in a trial, no child is left."""
    ours, files = _children(os.getpid()), {Path(each).resolve() for each in launchers}
    awaited = {*_PASSED_ON, signal.SIGCHLD}
    before = signal.pthread_sigmask(signal.SIG_BLOCK, awaited)
    _prctl(_SET_CHILD_SUBREAPER, 1)

    def in_child() -> None:
        _prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
        signal.pthread_sigmask(signal.SIG_SETMASK, before)

    try:
        process = subprocess.Popen(
            step.argv,
            cwd=step.directory,
            env={**callers_environment(), **step.environment},
            start_new_session=new_session,
            preexec_fn=in_child,
        )
        while process.poll() is None:
            received = signal.sigwaitinfo(awaited)
            if received.si_signo == signal.SIGCHLD:
                _reap(process, ours)
            else:
                _pass_on(received, _command_below(process.pid, files))
        return process.returncode
    finally:
        _end_leftovers(ours)
        _prctl(_SET_CHILD_SUBREAPER, 0)
        while signal.sigtimedwait(awaited, 0):
            pass
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
