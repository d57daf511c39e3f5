"""Runs every check, in an order that leaves the riskiest for last."""

from collections.abc import Callable, Iterator
from functools import partial

from compartbench.access.model import Profile
from compartbench.building.builder import Builder
from compartbench.building.install import install
from compartbench.confine.proving import prove
from compartbench.confine.wall import Wall
from compartbench.errors import MeasurementError
from compartbench.mechanisms.model import load_mechanism
from compartbench.results.model import Fact, Params
from compartbench.runner.self_test import accounting
from compartbench.runner.self_test.declared import FOLDER, answer, declared, subject_for
from compartbench.runner.self_test.model import Answer, Finding, SelfTest
from compartbench.runner.self_test.privacy import PRIVATE_FACTS, anonymiser
from compartbench.study.defaults import DEFAULTS
from compartbench.targets.address import target_at
from compartbench.targets.opened import open_target

TIMEOUT = 120
# A check's name, its assumption, and its answer or how to get it.
Pending = tuple[str, str, Answer | Callable[[], Answer]]


def _walls(builder: Builder) -> tuple[dict[str, Wall], dict[str, Answer]]:
    """Those that work, and what became of each. One that the system lacks is no failure."""
    mechanisms = [load_mechanism(name) for name in (DEFAULTS.baseline, *declared().ladder)]
    policy = str(FOLDER / "empty.policy")
    settings: dict[str, Params] = {m.name: dict.fromkeys(m.settings, policy) for m in mechanisms}
    installed = install(builder, Profile(), mechanisms, settings)
    proven = prove(builder, installed.ready, TIMEOUT)
    answers = {name: Answer("not tried", why) for name, why in installed.skipped.items()}
    answers |= {name: Answer("fails", why) for name, why in proven.skipped.items()}
    answers |= {wall.name: Answer("holds", "; ".join(wall.evidence)) for wall in proven.ready}
    return {wall.name: wall for wall in proven.ready}, answers


def _pending(builder: Builder, allow_crash_risk: bool) -> Iterator[Pending]:
    walls, proofs = _walls(builder)
    if not (plain := walls.get(DEFAULTS.baseline)):
        raise MeasurementError(f"nothing can be checked: {proofs[DEFAULTS.baseline].seen}")

    def of_the_kernel(check: accounting.Check) -> Answer:
        return check(builder.target, subject_for(builder, plain))

    for name, (assumption, measure) in accounting.CHECKS.items():
        yield name, assumption, partial(of_the_kernel, measure)
    for name in declared().ladder:
        yield name, "This step of the ladder builds, runs and proves itself.", proofs[name]
    for name, check in declared().checks.items():
        if wall := walls.get(check.under):
            yield name, check.assumes, partial(answer, builder, wall, check, allow_crash_risk)
        elif proofs[check.under].outcome == "fails":
            yield name, check.assumes, Answer("not tried", f"it needs {check.under}, which fails")
        else:
            yield name, check.assumes, proofs[check.under]


def self_test(address: str, allow_crash_risk: bool = False) -> Iterator[SelfTest]:
    """Gives the state before each check, and at the end, so that a crash loses nothing."""
    with target_at(address) as link, open_target(link) as target:
        hide = anonymiser(target)
        facts = [
            Fact(name=fact.name, value=hide(fact.value), command="")
            for fact in target.host.facts
            if fact.name not in PRIVATE_FACTS
        ]
        findings: list[Finding] = []
        yield SelfTest(facts, (), running="building")
        for name, assumption, how in _pending(Builder(target), allow_crash_risk):
            if not isinstance(how, Answer):
                yield SelfTest(facts, tuple(findings), running=name)
            try:
                outcome, seen = how if isinstance(how, Answer) else how()
            except accounting.SubjectFailed as failure:
                outcome, seen = "fails", str(failure)
            findings.append(Finding(name, assumption, outcome, hide(seen)[:2000]))
        yield SelfTest(facts, findings)
