"""Puts strace around a step on this machine, and reads its output from a pipe."""

import os
import shutil
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from compartbench.observing.folding import Fold
from compartbench.observing.model import Usage
from compartbench.scratch import scratch_folder
from compartbench.targets.opened import OpenTarget
from compartbench.targets.trial import Step

_OPTIONS = (
    # With -D the command keeps its place, and the tracer can let go of it.
    *("-D", "-f", "-q", "-y", "-s", "0", "-e", "signal=none"),
    # Decoding only what we read keeps the lines short.
    *("-e", "raw=!%file,%network,%process,fchdir,rt_sigaction"),
    *("-e", "verbose=%network,?openat2,?clone3,rt_sigaction"),
)


def cannot_observe(target: OpenTarget) -> str | None:
    if target.is_remote or target.host.system != "Linux":
        return "it can be observed only on this machine, under Linux"
    if not shutil.which("strace"):
        return "strace is not installed. To get it: apt install strace"
    return None


class Observer:
    def __init__(self, pipe: Path, fold: Fold) -> None:
        self._pipe, self._fold = pipe, fold

    def around(self, step: Step) -> Step:
        """The step may be a confined one."""
        self._fold.preloading.library = step.environment.get("LD_PRELOAD", "").partition(":")[0]
        tracer = [shutil.which("strace") or "strace", *_OPTIONS, "-o", str(self._pipe), "--"]
        return replace(step, argv=[*tracer, *step.argv], digest=True)

    @property
    def usage(self) -> Usage:
        """Whole once `observing` has been left."""
        return self._fold.usage()


def _end_tracer(process: str, pipe: Path) -> bool:
    """The process then runs on at full speed. Only a tracer that writes to our pipe is ended."""
    with suppress(OSError, IndexError, ValueError):
        status = Path(f"/proc/{int(process)}/status").read_bytes()
        tracer = int(status.partition(b"TracerPid:")[2].split()[0])
        if bytes(pipe) in Path(f"/proc/{tracer}/cmdline").read_bytes():
            os.kill(tracer, signal.SIGKILL)
            return True
    return False


def _drain(descriptor: int, fold: Fold, pipe: Path, most_calls: int | None) -> None:
    with os.fdopen(descriptor, encoding="latin-1", newline="\n") as lines:
        for count, line in enumerate(lines):
            fold.add(line)
            if most_calls and count > most_calls and _end_tracer(line.partition(" ")[0], pipe):
                fold.cut_short()
                most_calls = None


@contextmanager
def observing(
    directory: str, program: str | None = None, most_calls: int | None = None
) -> Iterator[Observer]:
    """For one step that starts in `directory`. All before `program` is started is left out."""
    fold = Fold(directory, program)
    with scratch_folder() as folder:
        pipe = folder / "calls"
        os.mkfifo(pipe)
        # While we hold it open for writing too, the reader waits for strace and sees no end.
        holder = os.open(pipe, os.O_RDWR)
        reader = threading.Thread(
            target=_drain, args=(os.open(pipe, os.O_RDONLY), fold, pipe, most_calls), daemon=True
        )
        reader.start()
        try:
            yield Observer(pipe, fold)
        finally:
            os.close(holder)
        reader.join()
