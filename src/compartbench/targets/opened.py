"""A target that is ready for work: it has a workspace, and we know its facts."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from compartbench.targets.base import Target
from compartbench.targets.host import Host, survey
from compartbench.targets.trial import PADDING_MARK, Trial, TrialResult
from compartbench.targets.workspace import Workspace


@dataclass(frozen=True)
class Slot:
    """The folders and the name of one confined process. No two live ones share a slot."""

    root: str
    # Which of its trial's programs it is.
    step: int = 0
    suffix: str = ""
    # Which of the trials that are alive together it belongs to. A trial that runs alone has 0.
    seat: int = 0
    # The core for a program that takes one, if not the usual.
    core: int | None = None
    # Whether each round moves its stack and heap, alike for all mechanisms.
    shifted: bool = False

    @property
    def _seat_name(self) -> str:
        # Of one length, since the length of a path can itself change a time.
        return f"-{self.seat:02x}" if self.seat else ""

    def folder(self, name: str) -> str:
        return f"{self.root}/{name}{self._seat_name}"

    @property
    def scratch(self) -> str:
        """The programs of one trial share this folder, which starts empty."""
        return self.folder("scratch")

    @property
    def state(self) -> str:
        """For the mechanism's own files."""
        return self.folder(f"state/{self.step}")

    @property
    def id(self) -> str:
        return f"{self.root.rpartition('/')[2]}-{self.step}{self._seat_name}{self.suffix}"

    @property
    def environment(self) -> dict[str, str]:
        padding = {"COMPARTBENCH_PADDING": PADDING_MARK} if self.shifted else {}
        return {"TMPDIR": self.scratch, **padding}


@dataclass(frozen=True)
class OpenTarget:
    workspace: Workspace
    host: Host
    compiler: str
    # Needs that are worth naming only because one of the study's mechanisms lacks them.
    ordinary_needs: frozenset[str] = frozenset()
    # The study's -O level, if it has one.
    optimise: str | None = None

    @property
    def root(self) -> str:
        return self.workspace.root

    @property
    def slot(self) -> Slot:
        """For a trial that runs alone."""
        return Slot(self.root)

    @property
    def lanes(self) -> list[Slot]:
        """For untimed trials that run side by side. A remote crash must have one suspect."""
        if self.is_remote or len(self.host.cores) < 2 or self.workspace.target.tasks:
            return [self.slot]
        return [self.slot, Slot(self.root, seat=1, core=self.host.cores[0])]

    def run_untimed(self, makers: Sequence[Callable[[Slot], Trial]]) -> list[TrialResult]:
        lanes = self.lanes
        trials = [make(lanes[index % len(lanes)]) for index, make in enumerate(makers)]
        return self.workspace.run(trials, len(lanes))

    @property
    def is_remote(self) -> bool:
        return self.workspace.target.is_remote

    def cores(self, placement: str) -> list[int]:
        """The last ones, because interrupts and daemons favour the first."""
        cores = self.host.cores
        return {"one-core": cores[-1:], "two-cores": cores[-2:]}.get(placement, [])

    def working_directory(self, ours: str | None) -> str:
        """A remote target lacks our folders, so there a command starts at home."""
        return ours if ours and not self.is_remote else self.host.environment.get("HOME", "/")

    def hide_root(self, text: str) -> str:
        """For text that is stored: the workspace has another name in every run."""
        return text.replace(self.root, "$WORKSPACE")


@contextmanager
def open_target(
    target: Target, compiler: str | None = None, granted: Sequence[str] = ()
) -> Iterator[OpenTarget]:
    """The workspace is made outside the `granted` paths, and removed on leaving."""
    usual = "cc" if target.is_remote else os.environ.get("CC") or "cc"
    compiler = compiler or target.cross_compiler or usual
    with Workspace(target, compiler, granted) as workspace:
        host = survey(workspace, compiler)
        yield OpenTarget(workspace, host, " ".join([compiler, *host.unprotected_flags]))
