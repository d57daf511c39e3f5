"""The kernel's surface as a run folder holds it: one line for each mechanism."""

from pathlib import Path
from typing import Literal

from compartbench.results.folder import read_lines
from compartbench.results.model import Stored

SURFACE = "surface.jsonl"
# `unavailable`: it fails so with no mechanism too. `untried`: it would act, or gave no answer.
CallOutcome = Literal["reachable", "refused", "unavailable", "untried"]


class Surface(Stored):
    mechanism: str
    # By family, then by call. Empty where there is a `problem`.
    families: dict[str, dict[str, CallOutcome]] = {}
    # How each refused call ended: the name of an error, or SIGSYS.
    refusals: dict[str, str] = {}
    # The refused calls that a seccomp filter was seen to stop, before the kernel's own checks.
    filtered: list[str] = []
    # The release of the kernel that answered, where that is not the machine's own.
    other_kernel: str = ""
    problem: str = ""

    def calls(self, outcome: CallOutcome) -> list[str]:
        families = self.families.values()
        return [name for calls in families for name, each in calls.items() if each == outcome]


def surfaces_in(folder: Path) -> list[Surface]:
    return list(read_lines(folder / SURFACE, Surface))
