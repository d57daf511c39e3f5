"""A probe: one harmless attempt to cross a boundary and reach a planted marker."""

import re
from typing import Literal, Self

from pydantic import Field, model_validator

from compartbench.definitions import PACKAGE, Catalogue, OneOrMore, validate
from compartbench.errors import unknown
from compartbench.experiments.model import Condition, Workload, read_workload, with_programs
from compartbench.experiments.params import Params
from compartbench.results.model import Manifest

PROBES = Catalogue("probe", PACKAGE / "probes", "probe.toml")
PARAMETER_IN_ROUTE = re.compile(r"\{(\w+)\}")


class Probe(Workload):
    group: str = "Other"
    cwe: OneOrMore[int] = []
    # The question that this probe is a route to: a built-in one, or a name of the user's own.
    capability: str = Field(default="", pattern=r"^([a-z][a-z0-9-]{0,39})?$")
    # The route's name, with {PARAMETER} for a value. By default the probe's name and parameters.
    route: str = Field(default="", max_length=80)
    placement: Literal["one-core", "two-cores", "any"] = "any"
    # Added to the arguments of every role.
    args: list[str] = []
    # What it means when the program dies of a fault during the attempt.
    # With "contained-by-filter" only a system call filter's kill counts, and a crash is an error.
    crash_is: Literal["contained", "contained-by-filter", "exposed", "error"] = "contained"
    # It may not work on a machine at all, and is then not applicable, which is no error.
    optional: bool = False
    # One launch tries all such routes that have the same programs (probing/together.py).
    together: bool = False
    # The caller holds the marker in the variable PLANTED_SECRET, and its file in descriptor 7.
    caller_holds_marker: bool = False
    # The parameters that differ in the run with no protection.
    control: Params = {}
    # Under these parameters a root controller runs the confined programs as an ordinary user.
    unprivileged_when: Condition | None = None
    # For each system where this has crashed machines: why.
    crash_risk: dict[str, str] = {}

    @model_validator(mode="after")
    def _route_names_parameters(self) -> Self:
        if strange := sorted(set(PARAMETER_IN_ROUTE.findall(self.route)) - set(self.params)):
            raise ValueError(f"route: {unknown('parameter', strange[0], self.params)}")
        return self


def load_probe(reference: str) -> Probe:
    path = PROBES.find(reference)
    return with_programs(validate(Probe, read_workload(path), path), path)


def shows(manifest: Manifest, topic: str, probe: str) -> bool:
    """Early runs store no topics, and take those of the built-in with the same name."""
    stored = manifest.probes.get(probe)
    if stored and stored.shows is not None:
        return topic in stored.shows
    return probe in PROBES.built_in() and topic in load_probe(probe).shows
