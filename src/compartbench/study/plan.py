"""Loads what a study names, and crosses its parameters. Nothing here touches a target."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Generic

from compartbench.access.model import Profile
from compartbench.errors import InputError, unknown
from compartbench.experiments.kinds import load_experiment
from compartbench.experiments.model import AnyWorkload, Experiment, Workload
from compartbench.experiments.params import Parameter, Params, Value
from compartbench.interfaces.description import load_description
from compartbench.mechanisms.isolating import built_in_isolators, can_isolate, isolating
from compartbench.mechanisms.model import MECHANISMS, Mechanism, load_mechanism, stack_of, wrapper
from compartbench.probes.capabilities import capabilities
from compartbench.probes.model import Probe, load_probe
from compartbench.results.model import params_key
from compartbench.study.defaults import DEFAULTS
from compartbench.study.model import Entry, Study
from compartbench.study.requirements import required_capabilities
from compartbench.targets.address import target_at

MOST_POINTS = 10_000
# As in native/dropin/tally.h.
MOST_ISOLATED = 8


@dataclass(frozen=True)
class Point(Generic[AnyWorkload]):
    """One workload with one value for each parameter."""

    workload: AnyWorkload
    params: Params
    entry: Entry


def _on(points: Sequence[Point[AnyWorkload]], system: str) -> list[Point[AnyWorkload]]:
    """Of two entries for one point, the first counts."""
    kept: dict[tuple[str, str], Point[AnyWorkload]] = {}
    for point in (each for each in points if each.entry.runs_on(system)):
        kept.setdefault((point.workload.name, params_key(point.params)), point)
    return list(kept.values())


@dataclass(frozen=True)
class Plan:
    study: Study
    mechanisms: list[Mechanism]
    named: frozenset[str]
    settings: dict[str, Params]
    experiments: list[Point[Experiment]]
    probes: list[Point[Probe]]

    @property
    def fallbacks(self) -> set[str]:
        """With the parents that are there only for their sake."""
        study = self.study
        own = list(map(load_mechanism, study.fallback_mechanisms))
        parents = {parent.name for each in own for parent in _parents(each, of_stacks=True)}
        listed = {*study.mechanisms, *study.optional_mechanisms}
        return {each.name for each in own} | (parents - listed)

    def on(self, system: str) -> "Plan":
        """With the experiments and probes that are meant for a system."""
        return replace(
            self, experiments=_on(self.experiments, system), probes=_on(self.probes, system)
        )

    @property
    def profile(self) -> Profile:
        """The study's, opened where it is silent and an experiment needs it."""
        needs = {need for p in self.experiments for need in p.workload.needs_for(p.params)}
        return self.study.access.decided(needs | {"programs"} if self.study.command else needs)


def _parents(mechanism: Mechanism, of_stacks: bool) -> list[Mechanism]:
    """A layer's cost is a stack's against the stack without it, so that is measured too."""
    if layers := mechanism.layers:
        outer = [stack_of(layers[:count]) for count in range(1, len(layers))]
        return [*_parents(layers[0], of_stacks), *outer] if of_stacks else []
    built_in = [load_mechanism(name) for name in MECHANISMS.built_in() if name == mechanism.parent]
    return [parent for parent in built_in if parent.joins_children]


def _with_parents(mechanisms: Sequence[Mechanism], of_stacks: bool) -> list[Mechanism]:
    names, listed = {mechanism.name for mechanism in mechanisms}, list(mechanisms[:1])
    for index, mechanism in enumerate(mechanisms):
        for parent in _parents(mechanism, of_stacks):
            if parent.name not in names:
                names.add(parent.name)
                listed.append(parent)
        if index > 0:
            listed.append(mechanism)
    return listed


def _and_layers(mechanisms: Sequence[Mechanism]) -> list[Mechanism]:
    return [each for mechanism in mechanisms for each in (mechanism, *mechanism.layers)]


def _isolating(study: Study, mechanisms: Sequence[Mechanism]) -> list[Mechanism]:
    if len(study.isolate) > MOST_ISOLATED:
        raise InputError(f"--isolate takes at most {MOST_ISOLATED} libraries")
    names = [load_description(reference).name for reference in study.isolate]
    for name in {name for name in names if names.count(name) > 1}:
        raise InputError(f"--isolate: {name} is described twice")
    if names and not any(map(can_isolate, mechanisms)):
        able = " or ".join(built_in_isolators())
        raise InputError(f"--isolate needs a mechanism that walls off libraries: add {able} to -m")
    return [isolating(mechanism, study.isolate) for mechanism in mechanisms]


def _mechanisms(study: Study) -> tuple[list[Mechanism], frozenset[str]]:
    if taken := sorted(study.wrap.keys() & MECHANISMS.built_in().keys()):
        raise InputError(f"--wrap {taken[0]}: a built-in mechanism has that name; choose another")
    if strange := sorted(study.check.keys() - study.wrap.keys()):
        raise InputError(f"--check: {unknown('wrapper', strange[0], study.wrap)}")
    listed = [*study.mechanisms, *study.optional_mechanisms, *study.fallback_mechanisms]
    listed = listed or [DEFAULTS.baseline]
    wrappers = {n: wrapper(n, prefix, study.check.get(n)) for n, prefix in study.wrap.items()}
    loaded = {each: load_mechanism(each, wrappers) for each in (*listed, *study.wrap)}
    mechanisms = list(loaded.values())
    if study.experiments:
        mechanisms = _with_parents(mechanisms, study.stack_parents)
    mechanisms = _isolating(study, mechanisms)
    if mechanisms[0].mirrors_baseline:
        raise InputError(f"'{mechanisms[0].name}' repeats the baseline, so it cannot come first")
    if not any(mechanism.mirrors_baseline for mechanism in mechanisms):
        mechanisms.insert(1, load_mechanism(DEFAULTS.control))
    names = [mechanism.name for mechanism in mechanisms]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"two mechanisms are named '{repeated[0]}'")
    layers = {each.name for each in _and_layers(mechanisms)}
    if strange := sorted((study.binary.keys() | study.build.keys()) - layers):
        raise InputError(f"--binary, --build: {unknown('mechanism', strange[0], names)}")
    return mechanisms, frozenset(loaded[each].name for each in (*study.mechanisms, *study.wrap))


def _parse(owner: str, name: str, parameter: Parameter, values: Sequence[Value]) -> list[Value]:
    try:
        return list(dict.fromkeys(map(parameter.parse, values)))
    except ValueError as error:
        raise InputError(f"{owner}.{name}: {error}") from None


def _values(study: Study, entry: Entry, workload: Workload, name: str) -> list[Value]:
    parameter = workload.parameters[name]
    chosen = study.params.get(f"{workload.name}.{name}") or study.params.get(name)
    if not chosen and study.quick:
        chosen = entry.quick.get(name)
    if not chosen:
        chosen = entry.params.get(name, parameter.default)
        if study.quick and parameter.is_numeric:
            # One without a default, such as a fixed count of iterations, is dropped.
            chosen = chosen[: min(1, len(parameter.default))]
    if parameter.type == "label" and len(chosen) > 1:
        raise InputError(f"{workload.name}.{name}: it only labels the run, so it takes one value")
    return _parse(workload.name, name, parameter, chosen)


def _for_the_target(study: Study, entry: Entry) -> Entry:
    is_scaled = entry.emulated or entry.emulated_rounds
    if is_scaled and "emulated" in target_at(study.target).labels:
        return entry.on_an_emulator()
    return entry


def _is_anothers(entry: Entry, entries: Sequence[Entry], name: str, value: Value) -> bool:
    """Where entries divide a workload's choices between them, each choice runs as its own says."""
    own = entry.params.get(name, [value])
    siblings = (e for e in entries if (e.name, e.systems) == (entry.name, entry.systems))
    lists = [each.params.get(name, []) for each in siblings]
    return isinstance(value, str) and any(value in each and not {*own} & {*each} for each in lists)


def _points(
    study: Study, entries: Sequence[Entry], workloads: Mapping[str, AnyWorkload]
) -> list[Point[AnyWorkload]]:
    names = [workload.name for workload in workloads.values()]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"two workloads are named '{repeated[0]}'")
    points: dict[tuple[str, ...], Point[AnyWorkload]] = {}
    for entry in (_for_the_target(study, each) for each in entries):
        workload = workloads[entry.name]
        given = entry.params | entry.quick | entry.emulated
        if strange := sorted(given.keys() - workload.parameters.keys()):
            raise InputError(
                f"{workload.name}: {unknown('parameter', strange[0], workload.parameters)}"
            )
        choices = {name: _values(study, entry, workload, name) for name in workload.parameters}
        choices = {name: values for name, values in choices.items() if values}
        if study.command and (study.marker is not None) == isinstance(workload, Probe):
            choices |= {name: [value] for name, value in (workload.command_params or {}).items()}
        if len(points) + math.prod(map(len, choices.values())) > MOST_POINTS:
            raise InputError(f"the parameters give more than {MOST_POINTS:,} combinations")
        for values in itertools.product(*choices.values()):
            params = dict(zip(choices, values, strict=True))
            key = (workload.name, params_key(params), *entry.systems)
            if not any(_is_anothers(entry, entries, *each) for each in params.items()):
                points.setdefault(key, Point(workload, params, entry))
    return list(points.values())


def _settings(study: Study, mechanism: Mechanism) -> Params:
    settings = {}
    for name, parameter in mechanism.settings.items():
        key = f"{mechanism.name}.{name}"
        given = study.params.get(key) or study.params.get(name) or study.settings.get(key)
        values = _parse(mechanism.name, name, parameter, given or parameter.default)
        if len(values) > 1:
            raise InputError(f"{mechanism.name}.{name}: a mechanism's setting takes one value")
        if values:
            settings[name] = values[0]
    return settings


def _probe_entries(study: Study) -> list[Entry]:
    """The study's own, and every route to what it requires."""
    named = {entry.name: load_probe(entry.name) for entry in study.probes if study.require}
    required = required_capabilities(study.require, (probe.capability for probe in named.values()))
    routes = [p for each in capabilities().values() if each.name in required for p in each.probes]
    present = {probe.name for probe in named.values()}
    return [*study.probes, *(Entry(name=name) for name in routes if name not in present)]


def _requested(study: Study, experiments: Mapping[str, Experiment]) -> list[Entry]:
    """Without what runs on request, unless a parameter is given that only it has."""
    always = [entry for entry in study.experiments if not entry.on_request]

    def keys(entry: Entry) -> set[str]:
        own = experiments[entry.name]
        return {key for name in own.parameters for key in (name, f"{own.name}.{name}")}

    unused = study.params.keys() - {key for entry in always for key in keys(entry)}
    return [entry for entry in study.experiments if not entry.on_request or keys(entry) & unused]


def _sparing(entry: Entry, named: frozenset[str]) -> Entry:
    spared = [name for name in entry.only_if_named if name.lower() not in map(str.lower, named)]
    return entry.model_copy(update={"without": [*entry.without, *spared]})


def make_plan(study: Study) -> Plan:
    mechanisms, named = _mechanisms(study)
    experiments = {entry.name: load_experiment(entry.name) for entry in study.experiments}
    probe_entries = _probe_entries(study)
    probes = {entry.name: load_probe(entry.name) for entry in probe_entries}
    if not experiments and not probes:
        raise InputError("the study has no experiments and no probes")
    workloads: list[Workload] = [*experiments.values(), *probes.values()]
    owned = [(each.name, name) for each in workloads for name in each.parameters]
    owned += [(each.name, name) for each in _and_layers(mechanisms) for name in each.settings]
    known = {key for owner, name in owned for key in (name, f"{owner}.{name}")}
    if strange := sorted(study.params.keys() - known):
        raise InputError(unknown("parameter", strange[0], known))
    return Plan(
        study,
        mechanisms,
        named,
        {mechanism.name: _settings(study, mechanism) for mechanism in _and_layers(mechanisms)},
        _points(study, [_sparing(e, named) for e in _requested(study, experiments)], experiments),
        _points(study, probe_entries, probes),
    )
