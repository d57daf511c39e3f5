"""A target is anything that runs `sh`. All else is built on that."""

import subprocess
from abc import ABC, abstractmethod
from collections.abc import Generator, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType, TracebackType
from typing import TYPE_CHECKING, Protocol, Self

from compartbench.environment import callers_environment
from compartbench.errors import InputError, MeasurementError, unknown
from compartbench.results.model import Fact
from compartbench.targets.trial import RoundResult, Task

if TYPE_CHECKING:
    from compartbench.targets.workspace import Workspace


class TargetLostError(MeasurementError):
    """The supervisor, or the link to it, ended before its work was done."""

    def __init__(self, message: str, running: str = "") -> None:
        super().__init__(message)
        self.running = running


def start(
    command: Sequence[str], environment: Mapping[str, str] | None = None
) -> subprocess.Popen[bytes]:
    # In its own session, so that Ctrl-C reaches us alone and the target can clean up.
    pipe = subprocess.PIPE
    return subprocess.Popen(
        command,
        stdin=pipe,
        stdout=pipe,
        stderr=pipe,
        start_new_session=True,
        env=environment or callers_environment(),
    )


class JobArrays(Protocol):
    """A cluster's way to run rounds on several nodes. Call `close` in any case."""

    # Why tasks of the last array did not finish.
    complaints: list[str]

    def take_over(self, workspace: "Workspace") -> None: ...

    def run(
        self, plans: Sequence[Sequence[Sequence[Task]]]
    ) -> Generator[tuple[int, int, RoundResult], None, None]: ...

    def close(self) -> None: ...


class Target(ABC):
    address: str
    # A remote target announces each trial, so that we know what was running if it goes down.
    is_remote: bool = False
    # Said of every figure from this target, such as "emulated".
    labels: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    # Named things that workloads may need.
    offers: tuple[str, ...] = ()
    facts: tuple[Fact, ...] = ()
    # Defaults for the settings of mechanisms, by mechanism.
    settings: Mapping[str, Mapping[str, str]] = MappingProxyType({})
    # For a target without a compiler: the command of one that runs on the controller.
    cross_compiler: str | None = None
    # How many supervisors may work at once.
    most_lanes: int = 64
    # Changes when the target restarts.
    boot: str = ""
    # The names of trials that crashed it, and fail without being run.
    crashed_trials: frozenset[str] = frozenset()
    # The last workspace that was made there.
    last_root: str = ""
    # For a cluster: over how many tasks of a job array the rounds are spread.
    tasks: int = 0
    # Whether a setting that we change there can be put back, however the run ends.
    restores_settings: bool = True

    @abstractmethod
    def command(self, script: str) -> list[str]:
        """The local command that runs a shell script on the target."""

    @abstractmethod
    def rounds_in_flight(self, round_seconds: float) -> int:
        """How many rounds to send ahead, so that the target never waits for us."""

    def spawn(self, script: str) -> subprocess.Popen[bytes]:
        return start(self.command(script))

    def job_arrays(self, run_folder: Path) -> JobArrays:
        """Only for a target with `tasks`."""
        raise NotImplementedError

    def is_lost(self) -> bool:
        """Whether the link is down, and `reconnect` may bring it back."""
        return False

    def reconnect(self) -> None:  # noqa: B027
        pass

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: object, trace: TracebackType | None
    ) -> None:
        return None


class LocalTarget(Target):
    address = "local"

    @classmethod
    def at(cls, address: str) -> Self:
        if address.lower() != cls.address:
            raise InputError(unknown("target", address, [cls.address]))
        return cls()

    def command(self, script: str) -> list[str]:
        return ["/bin/sh", "-c", script]

    def rounds_in_flight(self, round_seconds: float) -> int:
        # With one in flight we sleep while the target measures. Only short rounds need more.
        return 1 + min(int(0.05 / round_seconds), 32)
