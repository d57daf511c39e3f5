"""Runs one step on this machine in our place: its input, output and signals are ours."""

import os
import signal
import subprocess
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from compartbench.environment import callers_environment
from compartbench.runner.guardian import Guardian, children_of, guarded, signal_at_parents_end
from compartbench.targets.trial import Step

_PASSED_ON = {
    *(signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM),
    *(signal.SIGUSR1, signal.SIGUSR2, signal.SIGALRM, signal.SIGWINCH),
}


def _command_below(process: int, launchers: Collection[Path]) -> int:
    """A launcher that stays as a parent would die of a signal, and take the command with it."""
    waiting = [process]
    for each in waiting:
        with suppress(OSError):
            if Path(f"/proc/{each}/exe").readlink() not in launchers:
                return each
        waiting += children_of(each)
    return process


def _wait(guardian: Guardian, process: subprocess.Popen[bytes], launchers: set[Path]) -> int:
    while process.poll() is None:
        if not (received := guardian.next_signal()):
            continue
        if received.number == signal.SIGCHLD:
            # Orphans come to us, and would pile up under a server.
            for orphan in set(children_of(os.getpid())) - {process.pid}:
                os.waitpid(orphan, os.WNOHANG)
            continue
        command = _command_below(process.pid, launchers)
        with suppress(ProcessLookupError, PermissionError):
            if not received.from_terminal:
                os.kill(command, received.number)
            elif (group := os.getpgid(command)) != guardian.group:
                os.killpg(group, received.number)
    return process.returncode


def run_in_foreground(step: Step, launchers: Collection[str], new_session: bool) -> int:
    """Gives the exit status, or minus the signal that ended it. As in a trial, no child is left."""
    environment = {**callers_environment(), **step.environment}

    def run(guardian: Guardian) -> int:
        def in_child() -> None:
            signal_at_parents_end(signal.SIGKILL)
            signal.pthread_sigmask(signal.SIG_SETMASK, guardian.mask)

        process = subprocess.Popen(
            step.argv,
            cwd=step.directory,
            env=environment,
            start_new_session=new_session,
            preexec_fn=in_child,
        )
        guardian.stand_aside()
        return _wait(guardian, process, {Path(each).resolve() for each in launchers})

    return guarded(run, _PASSED_ON)
