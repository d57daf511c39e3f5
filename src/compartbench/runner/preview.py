"""The text of `--dry-run`: the plan, its commands and a rough time. No target is touched."""

import shlex
from dataclasses import replace
from itertools import pairwise
from typing import Any

from compartbench.access.layout import Layout
from compartbench.building.installed import common_flags
from compartbench.measure.turns import can_take_turns
from compartbench.mechanisms.model import Mechanism
from compartbench.mechanisms.template import Group, Template
from compartbench.study.model import FEWEST_ROUNDS
from compartbench.study.plan import Plan, Point
from compartbench.study.unknown_names import unknown_names
from compartbench.units import show_seconds


def _words(plan: Plan, template: Template) -> list[str]:
    """Placeholders, and groups that the access profile does not decide, are shown as such."""
    known = dict(plan.profile.placeholders())
    # What is laid out only on the target.
    for name in Layout().placeholders():
        if plan.profile.is_exact or name in ("read", "write"):
            del known[name]
    words = []
    for word in template:
        if not isinstance(word, Group):
            words.append(word)
        elif (condition := word.when or word.unless) and condition not in known:
            words.append(f"[{'if' if word.when else 'unless'} {condition}: {' '.join(word.args)}]")
        elif known.get(word.when or word.each or "", True) and not known.get(word.unless or ""):
            words += [arg.replace("{item}", f"{{{word.each}...}}") for arg in word.args]
    return words


def _commands(plan: Plan, mechanism: Mechanism) -> list[str]:
    if mechanism.mirrors_baseline:
        return ["    as the baseline"]
    build, launch = mechanism.build, mechanism.launch
    compiler = _words(plan, build.compiler) or [plan.study.compiler or "cc"]
    variables = [f"{name}={value}" for name, value in launch.env.items()]
    program = "" if launch.oci else shlex.join(plan.study.command) or "PROGRAM"
    flags = [*common_flags(plan.study.optimise), *_words(plan, [*build.flags, *build.link])]
    return [
        f"    build:  {' '.join([*compiler, *flags])}",
        f"    launch: {' '.join([*variables, *_words(plan, launch.prefix), program]).strip()}",
    ]


def _round_seconds(plan: Plan, number: int) -> float:
    seconds = 0.0
    for point in (p for p in plan.experiments if number <= (p.entry.rounds or number)):
        workload, study = point.workload, plan.study
        work = workload.rough_seconds(point.params, study.sample_time, study.quick)
        needs = set(workload.needs_for(point.params))
        may_take_turns = (
            study.schedule != "apart" and not study.measure and can_take_turns(workload)
        )
        # The baseline and its control.
        always = [] if point.entry.exact else plan.mechanisms[:2]
        for mechanism in (m for m in plan.mechanisms if m in always or point.entry.is_for(m.name)):
            has_no_wall = mechanism.needs_an_interface and not workload.calls_a_library(
                point.params
            )
            if not needs & set(mechanism.lacks) and not has_no_wall:
                launches = 2 if may_take_turns and not mechanism.runs_apart else 1
                seconds += launches * (work + mechanism.typical_start)
    return seconds


def _estimate(plan: Plan) -> str:
    study, first = plan.study, _round_seconds(plan, 1)
    starts = sum(mechanism.typical_start + 0.02 for mechanism in plan.mechanisms)
    setup = 3 + 2 * sum(m.rebuilds for m in plan.mechanisms) + first + starts * len(plan.probes)
    if not first:
        return f"Estimated time: {show_seconds(setup)}."
    affordable = max(FEWEST_ROUNDS, int(((study.budget or 180) - setup) / first))
    rounds = (
        min(study.rounds, affordable)
        if study.rounds and study.budget
        else study.rounds or affordable
    )
    limits = sorted({0, rounds, *(min(p.entry.rounds or rounds, rounds) for p in plan.experiments)})
    total = sum((b - a) * _round_seconds(plan, b) for a, b in pairwise(limits))
    unknown = " The time of your command comes on top, in every trial." if study.command else ""
    return (
        f"Estimated time: {show_seconds(setup + total)}, for {rounds:,} rounds on a desktop "
        f"processor, if every mechanism is available. An emulated target takes far longer.{unknown}"
    )


def _estimates(plan: Plan) -> list[str]:
    """One for each system that has experiments of its own."""
    lines = []
    for system in dict.fromkeys(name for p in plan.experiments for name in p.entry.systems):
        able = [m for m in plan.mechanisms if not m.systems or system in m.systems]
        if not all(each.mirrors_baseline for each in able):
            lines.append(f"On {system}: {_estimate(replace(plan.on(system), mechanisms=able))}")
    return lines or [_estimate(plan)]


def _label(point: Point[Any]) -> str:
    where = f" (on {' or '.join(point.entry.systems)})" if point.entry.systems else ""
    return f"{point.workload.label(point.params)}{where}"


def preview(plan: Plan) -> str:
    lines = [f"Target: {plan.study.target}", "Mechanisms (the first that works is the baseline):"]
    for mechanism in plan.mechanisms:
        optional = mechanism.name not in plan.named and not mechanism.mirrors_baseline
        when = " (if no other works)" if mechanism.name in plan.fallbacks else " (if available)"
        lines += [
            f"  {mechanism.name}{when if optional else ''}",
            *_commands(plan, mechanism),
        ]
    for title, labels in (
        ("Experiments", list(map(_label, plan.experiments))),
        ("Probes", list(map(_label, plan.probes))),
    ):
        lines += [f"{title}:", *(f"  {label}" for label in labels)] if labels else []
    rules = plan.profile.model_dump(include={"network", "programs"})
    rules = plan.profile.model_dump(exclude_defaults=True) | rules
    access = ", ".join(f"{key}={value}" for key, value in rules.items())
    warnings = [f"Warning: {each.message}" for each in unknown_names(plan)]
    return "\n".join([*lines, f"Access profile: {access}", *_estimates(plan), *warnings])
