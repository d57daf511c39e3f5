"""Talks to one supervisor on a target."""

import json
import shlex
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from queue import SimpleQueue
from threading import Thread
from types import TracebackType
from typing import IO, Self, cast

from compartbench.targets.base import Target, TargetLostError
from compartbench.targets.trial import RoundResult, StepResult, Trial, TrialResult


def hang_up(process: subprocess.Popen[bytes]) -> None:
    """Closing its pipes tells our processes on a target to clean up and end."""
    for pipe in (process.stdin, process.stdout):
        with suppress(OSError):
            cast(IO[bytes], pipe).close()
    process.wait()
    cast(IO[bytes], process.stderr).close()


class Supervisor:
    def __init__(self, target: Target, root: str) -> None:
        option = "--announce" if target.is_remote else ""
        self._process = target.spawn(f"cd {shlex.quote(root)} && exec ./supervisor {option}")
        self._output = cast(IO[bytes], self._process.stdout)
        self._ids: dict[Trial, int] = {}
        self.running: Trial | None = None
        # A thread writes, so that a long plan and its results cannot block each other.
        self._outbox: SimpleQueue[bytes] = SimpleQueue()
        self._writer = Thread(target=self._write, daemon=True)
        self._writer.start()

    def _write(self) -> None:
        pipe = cast(IO[bytes], self._process.stdin)
        with suppress(OSError), pipe:
            while text := self._outbox.get():
                pipe.write(text)
                pipe.flush()

    def send(self, trials: Sequence[Trial]) -> None:
        """Queues one round. A trial is described once, however often it runs."""
        text = ""
        for trial in trials:
            if trial not in self._ids:
                self._ids[trial] = len(self._ids)
                text += trial.encode()
        ids = "".join(f" {self._ids[trial]}" for trial in trials)
        self._outbox.put(f"{text}round{ids}\n".encode())

    def receive(self) -> RoundResult:
        """Waits for the oldest round in flight."""
        trials: list[TrialResult] = []
        for line in self._output:
            if not line.endswith(b"\n") or not line.startswith(b'{"'):
                continue
            message = json.loads(line)
            if "begin" in message:
                self.running = list(self._ids)[message["begin"]]
            elif "trial" in message:
                self.running = None
                steps = [StepResult.decode(s) for s in message["steps"][: message["measured"]]]
                killed = bool(message["killed"])
                trials.append(TrialResult(steps, message["cpu"], message["peak_rss"], killed))
            else:
                seconds = message["round_ns"] / 1e9
                return RoundResult(trials, seconds, message["runnable"], message["swapped"])
        cause = cast(IO[bytes], self._process.stderr).read().decode(errors="replace").strip()
        raise TargetLostError(f"the supervisor ended early: {cause or 'it was killed'}")

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: object, trace: TracebackType | None
    ) -> None:
        self._output.close()
        self._outbox.put(b"")
        self._writer.join()
        hang_up(self._process)
