"""Talks to one supervisor on a target."""

import json
import shlex
import signal
import subprocess
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from queue import SimpleQueue
from threading import Thread
from types import TracebackType
from typing import IO, Self, cast

from compartbench.targets.base import Target, TargetLostError
from compartbench.targets.trial import (
    Activity,
    MemoryShift,
    RoundResult,
    StepResult,
    Task,
    Together,
    Trial,
    TrialResult,
    script_trial,
)

_NOT_AGAIN = "error: not tried again, since the target crashed while it ran (see --retry-crashed)"


def hang_up(process: subprocess.Popen[bytes]) -> None:
    """Closing its pipes tells our processes on a target to clean up and end."""
    for pipe in (process.stdin, process.stdout):
        with suppress(OSError):
            cast(IO[bytes], pipe).close()
    process.wait()
    cast(IO[bytes], process.stderr).close()


class Dialogue:
    """The text that goes to one supervisor, and the meaning of what comes back."""

    def __init__(self) -> None:
        self._ids: dict[Trial, int] = {}
        self._trials: list[Trial] = []
        self._finished: list[TrialResult] = []
        self._running: int | None = None

    @property
    def running(self) -> str:
        """The name of the trial that was announced and has not ended."""
        return "" if self._running is None else self._trials[self._running].name

    def ask(self, tasks: Sequence[Task]) -> bytes:
        """One round. A trial is described once, however often it runs."""
        text, words = "", ["round"]
        for task in tasks:
            if isinstance(task, MemoryShift):
                words.append(f"~{task.padding},{task.shift}")
                continue
            trials = task.trials if isinstance(task, Together) else [task]
            for trial in trials:
                if trial not in self._ids:
                    self._ids[trial] = len(self._ids)
                    self._trials.append(trial)
                    text += trial.encode()
            word = ",".join(str(self._ids[trial]) for trial in trials)
            if isinstance(task, Together):
                word = f"{task.seed}/{','.join(map(str, task.cores))}/{word}"
            words.append(word)
        return f"{text}{' '.join(words)}\n".encode()

    def hear(self, lines: Iterable[bytes]) -> RoundResult | None:
        """Reads up to the end of the next round, if the lines reach that far."""
        for line in lines:
            # A login script may print something first, and a last line may be cut short.
            if not line.endswith(b"\n") or (start := line.find(b'{"')) < 0:
                continue
            message = json.loads(line[start:])
            self._running = message.get("begin")
            if "trial" in message:
                planned = self._trials[message["trial"]].steps
                measured = message["steps"][: message["measured"]]
                steps = list(map(StepResult.decode, measured, planned))
                usage = message["cpu"], message["peak_rss"], bool(message["killed"])
                activity = Activity(*message["activity"]) if "activity" in message else None
                readings = message.get("readings", ())
                memory = message.get("memory_gap", 0), message.get("touched", 0)
                self._finished.append(TrialResult(steps, *usage, readings, activity, *memory))
            elif "round_ns" in message:
                trials, self._finished = self._finished, []
                seconds = message["round_ns"] / 1e9
                return RoundResult(
                    trials, seconds, message["runnable"], message["swapped"], message["stolen"]
                )
        return None


class Supervisor:
    def __init__(self, target: Target, root: str) -> None:
        option = "--announce" if target.is_remote else ""
        self._process = target.spawn(f"cd {shlex.quote(root)} && exec ./supervisor {option}")
        self._output = cast(IO[bytes], self._process.stdout)
        self._dialogue = Dialogue()
        self._crashed_trials = target.crashed_trials
        self._excuse = script_trial(f"echo '{_NOT_AGAIN}' >&2; exit 1")
        # A thread writes, so that a long plan and its results cannot block each other.
        self._outbox: SimpleQueue[bytes] = SimpleQueue()
        self._writer = Thread(target=self._write, daemon=True)
        self._writer.start()

    def _write(self) -> None:
        # The main thread may be waiting for a signal, which must not come here.
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        pipe = cast(IO[bytes], self._process.stdin)
        with suppress(OSError), pipe:
            while text := self._outbox.get():
                pipe.write(text)
                pipe.flush()

    def _unless_crashed(self, task: Task) -> Task:
        if isinstance(task, MemoryShift):
            return task
        if isinstance(task, Trial):
            return self._excuse if task.name in self._crashed_trials else task
        # A crash is put down to the first of a group, but any of them may have caused it.
        if any(trial.name in self._crashed_trials for trial in task.trials):
            return replace(task, trials=[self._excuse] * len(task.trials))
        return task

    def send(self, tasks: Sequence[Task]) -> None:
        """Queues one round."""
        self._outbox.put(self._dialogue.ask(list(map(self._unless_crashed, tasks))))

    def receive(self) -> RoundResult:
        """Waits for the oldest round in flight."""
        if result := self._dialogue.hear(self._output):
            return result
        cause = cast(IO[bytes], self._process.stderr).read().decode(errors="replace").strip()
        message = f"the supervisor ended early: {cause or 'it was killed'}"
        raise TargetLostError(message, self._dialogue.running)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: object, trace: TracebackType | None
    ) -> None:
        self._output.close()
        self._outbox.put(b"")
        self._writer.join()
        hang_up(self._process)
