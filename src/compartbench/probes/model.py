"""A probe: one harmless attempt to cross a boundary and reach a planted marker."""

from typing import Literal

from compartbench.definitions import PACKAGE, Catalogue, OneOrMore, validate
from compartbench.experiments.model import Condition, Workload, read_workload, with_programs
from compartbench.experiments.params import Params
from compartbench.results.model import Manifest

PROBES = Catalogue("probe", PACKAGE / "probes", "probe.toml")


class Probe(Workload):
    group: str = "Other"
    cwe: OneOrMore[int] = []
    placement: Literal["one-core", "two-cores", "any"] = "any"
    # Added to the arguments of every role.
    args: list[str] = []
    # What it means when the program dies of a fault during the attempt.
    crash_is: Literal["contained", "exposed", "error"] = "contained"
    # The parameters that differ in the run with no protection.
    control: Params = {}
    # Under these parameters a root controller runs the confined programs as an ordinary user.
    unprivileged_when: Condition | None = None
    # For each system where this has crashed machines: why.
    crash_risk: dict[str, str] = {}


def load_probe(reference: str) -> Probe:
    path = PROBES.find(reference)
    return with_programs(validate(Probe, read_workload(path), path), path)


def shows(manifest: Manifest, topic: str, probe: str) -> bool:
    """Early runs store no topics, and take those of the built-in with the same name."""
    stored = manifest.probes.get(probe)
    if stored and stored.shows is not None:
        return topic in stored.shows
    return probe in PROBES.built_in() and topic in load_probe(probe).shows
