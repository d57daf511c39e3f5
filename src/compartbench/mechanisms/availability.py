"""Whether a mechanism can run on a machine."""

import platform
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass

from compartbench.mechanisms.defending import EMULATED, emulated
from compartbench.mechanisms.model import Mechanism


@dataclass(frozen=True)
class Availability:
    mechanism: Mechanism
    # Why it cannot run.
    problem: str | None = None
    # What it needs instead of this machine, where installing a program would not help.
    other_system: str | None = None
    version: str = ""
    evidence: Sequence[str] = ()
    unverified: bool = False

    @property
    def title(self) -> str:
        name = self.mechanism.name
        marks = [EMULATED] * self.mechanism.is_emulated + ["unverified"] * self.unverified
        return f"{name} ({', '.join(marks)})" if marks else name


def other_system(mechanism: Mechanism, system: str) -> str | None:
    """The system that it is made for, if that is not `system`."""
    if mechanism.systems and system not in mechanism.systems:
        return mechanism.platform or " or ".join(mechanism.systems)
    return None


def _is_missing(candidates: Sequence[str]) -> bool:
    """Only a run can look for a file with a placeholder or a wildcard, or in a Python package."""
    is_plain = not any(sign in name for name in candidates for sign in "{*:")
    return is_plain and not any(map(shutil.which, candidates))


def at_a_glance(mechanism: Mechanism) -> Availability:
    """Looks for its programs and hardware on this machine. Nothing is built or tried."""
    if needed := mechanism.platform or other_system(mechanism, platform.system()):
        return Availability(mechanism, f"it needs {needed}", needed)
    if mechanism.emulation:
        found = subprocess.run(["sh", "-c", mechanism.emulation.unless], capture_output=True)
        mechanism = emulated(mechanism) if found.returncode else mechanism
    for candidates in mechanism.tools.values():
        if _is_missing(candidates):
            problem = mechanism.with_advice(f"{candidates[0]} is not installed")
            return Availability(mechanism, problem)
    return Availability(mechanism)
