"""What the supervisor is asked to run, and what it answers."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import Any, Self
from urllib.parse import quote_from_bytes

KEEP_REPORT = 16 << 20
KEEP_TAIL = 4096
# As a step's `expect_exit`: no exit status and no signal is a failure.
ANY_END = -1
# In a step or a fresh file, the supervisor puts a round's `MemoryShift` in place of these.
PADDING_MARK, SHIFT_MARK = "@cb-padding@", "@cb-shift@"


class Mode(IntEnum):
    """As `enum step_mode` in native/supervisor/supervisor.h."""

    RUN = 0
    SERVE = 1
    START = 2
    CLEANUP = 3
    PREPARE = 4
    SLICED = 5
    BURST = 6


@dataclass(frozen=True)
class Step:
    argv: Sequence[str]
    directory: str = "."
    environment: Mapping[str, str] = field(default_factory=dict)
    cores: Sequence[int] = ()
    mode: Mode = Mode.RUN
    user: int = -1
    keep: int = KEEP_REPORT
    # The absolute path of a file to read as standard input.
    input: str = ""
    # The exit status that is no failure. Another than 0 suits only a trial's last step.
    expect_exit: int = 0
    # Whether to take a checksum of all its output, which costs time.
    digest: bool = False


@dataclass(frozen=True)
class Fresh:
    """A file to write before the steps or, without content, a directory to empty."""

    path: str
    content: str | None = None
    user: int = -1


@dataclass(frozen=True)
class Watch:
    """Files of one number each, read every `interval` seconds, from `rest` before the steps."""

    files: Sequence[str] = ()
    interval: float = 1
    rest: float = 0


def _line(*words: object) -> str:
    return " ".join(quote_from_bytes(os.fsencode(str(word)), safe="/=,:") for word in words) + "\n"


@dataclass(frozen=True, eq=False)
class Trial:
    steps: Sequence[Step]
    fresh: Sequence[Fresh] = ()
    timeout: float = 60
    track_memory: bool = False
    name: str = ""
    watch: Watch | None = None
    # A value, and the files that it is written to before the steps.
    switches: Sequence[str] = ()
    track_activity: bool = False

    def encode(self) -> str:
        tracked = int(self.track_memory), int(self.track_activity)
        lines = [_line("trial", round(self.timeout * 1000), *tracked)]
        if self.watch:
            times = (round(self.watch.interval * 1000), round(self.watch.rest * 1000))
            lines.append(_line("watch", *times, *self.watch.files))
        if self.switches:
            lines.append(_line("set", *self.switches))
        for each in self.fresh:
            content = [] if each.content is None else [each.content]
            lines.append(_line("prepare", each.user, each.path, *content))
        for step in self.steps:
            cores = ",".join(map(str, step.cores))
            variables = [f"{name}={value}" for name, value in step.environment.items()]
            settings = (int(step.mode), step.user, step.keep, cores, step.directory, step.input)
            lines.append(_line("step", *settings, *variables, "--", *step.argv))
            if step.digest:
                lines.append(_line("digest"))
        return "".join(lines)


@dataclass(frozen=True)
class Together:
    """Trials that are alive at the same time, and take turns (native/supervisor/turns.h)."""

    trials: Sequence[Trial]
    seed: int
    # Where the turns are handed on. Empty: anywhere.
    cores: Sequence[int] = ()


@dataclass(frozen=True)
class MemoryShift:
    """The bytes by which the trials after it move their stack and heap."""

    padding: int
    shift: int


# What a round is made of. Each trial in it gives one result, in order.
Task = Trial | Together | MemoryShift


def script_trial(script: str, directory: str = ".", timeout: float = 600) -> Trial:
    return Trial([Step(["/bin/sh", "-c", script], directory)], timeout=timeout)


@dataclass(frozen=True)
class StepResult:
    end: str  # exit, signal, timeout, or stopped: still running when the trial was over
    code: int
    started: int
    wall: int
    stdout: str
    stderr: str
    signal: str = ""  # as the target names it
    # For a step that asks for them: of the whole of each stream, however little was kept.
    digests: Sequence[str] = ()
    expected: int = 0
    # The nanoseconds that its first thread ran, and waited for a processor. 0 where unknown.
    ran: int = 0
    queued: int = 0

    @classmethod
    def decode(cls, table: dict[str, Any], step: Step) -> Self:
        for stream in ("stdout", "stderr"):
            table[stream] = table[stream].encode("latin-1").decode(errors="replace")
        return cls(**table, expected=step.expect_exit)

    @property
    def ok(self) -> bool:
        if self.expected == ANY_END:
            return self.end != "timeout"
        return self.end == "stopped" or (self.end == "exit" and self.code == self.expected)

    @cached_property
    def _said(self) -> dict[str, list[str]]:
        said: dict[str, list[str]] = {}
        for line in self.stdout.split("\n"):
            key, _, text = line.rstrip("\r").partition("@cb ")[2].partition(" ")
            said.setdefault(key, []).append(text)
        return said

    def said(self, key: str) -> list[str]:
        """The program's `@cb KEY TEXT` lines."""
        return self._said.get(key, [])

    def time_of(self, key: str) -> int | None:
        """The wall-clock time in the program's last `@cb KEY NANOSECONDS` line."""
        return next((int(text) for text in self.said(key)[::-1] if text.isdecimal()), None)

    @property
    def ending(self) -> str:
        if self.end == "signal":
            return f"killed by {self.signal or f'signal {self.code}'}"
        if self.end == "timeout":
            return f"still running at the time-out, after {self.wall / 1e9:.1f} s"
        return f"exit status {self.code}" if self.end == "exit" else "stopped after the trial"

    @property
    def complaint(self) -> str:
        """How it ended, with the line of its output that most likely says why."""
        lines = [line.strip() for line in (self.stderr or self.stdout).splitlines()]
        lines = [line for line in lines if line.strip("=") and not line.startswith("@cb ")]
        # A linker names the symbol before the line that says "error".
        signs = (
            r"undefined (reference|symbol)|multiple definition|find -l",
            r"(?i)\berror\b",
        )
        telling = next((line for sign in signs for line in lines if re.search(sign, line)), None)
        return f"{self.ending}: {(telling or lines[-1])[:300]}" if lines else self.ending


@dataclass(frozen=True)
class Activity:
    """What the supervisor saw in looking at a trial's threads every millisecond."""

    looks: int
    looks_with_work: int
    runnable_threads: int
    machine_memory: int


@dataclass(frozen=True)
class TrialResult:
    steps: list[StepResult]
    cpu: int
    peak_rss: int
    killed: bool
    # For a trial with a watch: rows of the wall-clock time, and each file's number or None.
    readings: Sequence[Sequence[Any]] = ()
    activity: Activity | None = None
    # The longest time between two looks at its memory, in nanoseconds.
    memory_gap: int = 0
    # The bytes of all the pages that its processes faulted in, at one time or another.
    touched: int = 0

    @property
    def failed_step(self) -> StepResult | None:
        return next((step for step in self.steps if not step.ok), None)

    @property
    def queued(self) -> int | None:
        """How long other programs held it up. Known only where one thread did all the work."""
        last = self.steps[-1]
        return last.queued if last.ran > 0.97 * self.cpu and last.queued < last.wall else None

    @property
    def stdout(self) -> str:
        return self.steps[-1].stdout

    @property
    def output(self) -> str:
        streams = (text for step in self.steps for text in (step.stdout, step.stderr))
        return "".join(t if len(t) <= 4000 else f"{t[:2000]}\n[...]\n{t[-2000:]}" for t in streams)

    def said(self, key: str) -> list[str]:
        return [text for step in self.steps for text in step.said(key)]


@dataclass(frozen=True)
class RoundResult:
    trials: list[TrialResult]
    seconds: float
    runnable: float
    swapped: int
    stolen: float
