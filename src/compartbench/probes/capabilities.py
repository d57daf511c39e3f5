"""Capabilities, the questions that people ask of a wall, and the probes that are their routes."""

import itertools
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from compartbench.definitions import read_toml
from compartbench.probes.model import PARAMETER_IN_ROUTE, PROBES, Probe, load_probe
from compartbench.results.model import Manifest, ProbeInfo, ProbeResult, point_label

QUESTIONS = {
    "read-files": "Can it read files outside the access profile?",
    "write-files": "Can it change files outside the access profile?",
    "network": "Can it reach the network, or be reached from it?",
    "local-ipc": "Can it talk to programs outside, by local sockets or shared memory?",
    "programs": "Can it start other programs?",
    "other-processes": "Can it signal other processes, or read how they were started?",
    "inherited-secrets": "Does it get the caller's variables, descriptors and dot files?",
    "resources": "Can it take memory, processes and disk space with no tight limit?",
    "library-memory": "Can a library read or change the memory of the rest of the program?",
    "library-faults": "Does a library that crashes or hangs take the program with it?",
    "spatial-safety": "Can code reach past the bounds of an object?",
    "temporal-safety": "Can code use memory that was freed, or never set?",
    "code-pointers": "Can a mistake in memory send a call or a return astray?",
    "control-flow": "Can a library call a function that was not exported to it?",
    "outside-reader": "Can another process read its memory?",
}
# How the evidence starts for a route that this machine lacks, under any mechanism.
ABSENT = "it does not work here even with no protection"
# And for one that does not exist for the program, as io_uring in WebAssembly. Neither one counts.
NO_SUCH_CALL = "there is nothing to try inside this wall"


class Route(NamedTuple):
    capability: str
    name: str


class Capability(NamedTuple):
    name: str
    question: str
    # The names of all its built-in routes, and of the probes that try them.
    routes: tuple[str, ...]
    probes: tuple[str, ...]


def route_name(name: str, probe: Probe | ProbeInfo, params: Mapping[str, object]) -> str:
    if not probe.route:
        return point_label(name, params)
    return PARAMETER_IN_ROUTE.sub(lambda found: str(params.get(found[1], "")), probe.route)


def _routes(probe: Probe) -> list[str]:
    choices = {name: each.default for name, each in probe.params.items() if each.default}
    points = (dict(zip(choices, row, strict=True)) for row in itertools.product(*choices.values()))
    return [route_name(probe.name, probe, params) for params in points]


@cache
def _built_in() -> dict[str, Probe]:
    return {name: load_probe(name) for name in PROBES.built_in()}


@cache
def capabilities() -> dict[str, Capability]:
    """The built-in capabilities, in the order in which reports show them."""
    found = {}
    for name, question in QUESTIONS.items():
        probes = [probe for probe in _built_in().values() if probe.capability == name]
        routes = dict.fromkeys(route for probe in probes for route in _routes(probe))
        found[name] = Capability(name, question, tuple(routes), tuple(p.name for p in probes))
    return found


def routes_known_to(manifest: Manifest) -> dict[str, list[str]]:
    """By capability, the built-in routes that a run could have tried when it was made."""
    known = manifest.known_probes
    if known is None:
        known = read_toml(Path(__file__).with_name("first_probes.toml"))["probes"]
    return {
        name: [route for p in each.probes if p in known for route in _routes(_built_in()[p])]
        for name, each in capabilities().items()
    }


def with_routes(references: Sequence[str]) -> list[str]:
    """Puts its probes in the place of each capability's name."""
    return [
        probe
        for each in references
        for probe in (capabilities()[each.lower()].probes if each.lower() in QUESTIONS else [each])
    ]


def route_of(manifest: Manifest, result: ProbeResult) -> Route | None:
    """Early runs store no capability, and take that of the built-in with the same name."""
    probe: Probe | ProbeInfo | None = manifest.probes.get(result.probe)
    if probe is None or probe.capability is None:
        probe = _built_in().get(result.probe)
    if probe is None or not probe.capability:
        return None
    return Route(probe.capability, route_name(result.probe, probe, result.params))
