"""One try of one probe inside one wall."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from compartbench.confine.wall import Wall
from compartbench.experiments.params import Params
from compartbench.probes.model import Probe


class Verdict(NamedTuple):
    outcome: str
    evidence: str
    # As in ProbeResult.
    tries: int = 1
    caught: int | None = None
    caught_late: int = 0


@dataclass(frozen=True, eq=False)
class Attempt:
    probe: Probe
    params: Params
    mechanism: str
    # None for a mechanism that does not work here.
    wall: Wall | None
    is_control: bool = False
    # Set where the outcome is clear without running anything.
    settled: Verdict | None = None
    risks_a_crash: bool = False
    # The user's own program, if that is the subject.
    program: str | None = None
    marker: str = field(default_factory=lambda: secrets.token_hex(16))
    # The same attempt with no protection.
    control: "Attempt | None" = None
    # Its further tries, under a defence that works by chance.
    repeats: Sequence["Attempt"] = ()
