"""Shows that each mechanism is in force, and that CPU time and memory can be seen through it."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from compartbench.building.programs import build_programs
from compartbench.confine.launch import compose, confine, launch_roles, proof_arguments
from compartbench.definitions import validate
from compartbench.experiments.model import Workload, read_workload, with_programs
from compartbench.study.site import Setup, Site
from compartbench.targets.trial import Step, StepResult, Trial, TrialResult

KNOWN_MEMORY = 64 << 20
KNOWN_STEPS = 100_000_000


@cache
def witness() -> Workload:
    path = Path(__file__).parent / "witness" / "witness.toml"
    return with_programs(validate(Workload, read_workload(path), path), path)


def witness_trial(site: Site, setup: Setup, *extra: str) -> Trial:
    launches = launch_roles(site, setup, witness(), {}, extra)
    return compose(site, launches, f"the witness under {setup.name}", track_memory=bool(extra))


def sights(step: StepResult) -> list[str]:
    return [line.partition(" ")[2] for line in step.said("saw")]


def objection(setup: Setup, step: StepResult) -> str | None:
    """Why a harness program's own evidence does not prove the mechanism, or None if it does."""
    return setup.mechanism.proof.objection(sights(step), setup.outside)


def program_objection(site: Site, setup: Setup, path: str) -> str | None:
    """Why the user's own binary is not of the kind that the mechanism builds."""
    if not setup.mechanism.proof.reads_the_binary:
        return None
    (result,) = site.workspace.run([witness_trial(site, setup, f"cb-program={path}")])
    doubt = objection(setup, result.steps[0])
    return f"the program was not built for it: {doubt}" if doubt else None


def round_trials(site: Site, setup: Setup) -> list[Trial]:
    """What vouches, in each round, for programs that cannot give evidence themselves."""
    proof = setup.mechanism.proof
    trials = [witness_trial(site, setup)] if proof.see and setup.mechanism.changes_launch else []
    return trials + ([_check_trial(site, setup, proof.check)] if proof.check else [])


def round_objection(setup: Setup, results: Sequence[TrialResult]) -> str | None:
    for result in results:
        if step := result.failed_step:
            return f"its proof failed: {step.complaint}"
    saw = bool(setup.mechanism.proof.see) and setup.mechanism.changes_launch
    return objection(setup, results[0].steps[0]) if saw else None


def _check_trial(site: Site, setup: Setup, check: str) -> Trial:
    launch = confine(site, setup, Step(["/bin/sh", "-c", check]))
    return compose(site, [launch], f"the check under {setup.name}")


def _judge(setup: Setup, inside: TrialResult, outside: TrialResult) -> None:
    mechanism, proof = setup.mechanism, setup.mechanism.proof
    setup.outside = sights(outside.steps[0])
    if step := inside.failed_step:
        setup.problem = f"it cannot start a program: {step.complaint}"
    elif not inside.said("alive"):
        setup.problem = "it ended without running the program, or hid its output"
    elif doubt := objection(setup, inside.steps[0]):
        setup.problem = f"it is not in force: {doubt}"
    else:
        does_something = mechanism.rebuilds or mechanism.changes_launch
        tells_apart = proof.objection(setup.outside, setup.outside) is not None
        setup.info.verified = bool(proof.check) or tells_apart or not does_something
        # An ABI is a fact about the file, also where it is the one that the compiler prefers.
        setup.info.verified |= proof.reads_the_binary
        setup.info.evidence = proof.summary(sights(inside.steps[0]), setup.own)


def _judge_check(site: Site, setup: Setup, check: str) -> None:
    trials = [_check_trial(site, host, check) for host in (setup, site.unconfined)]
    inside, outside = site.workspace.run(trials)
    if step := inside.failed_step:
        setup.problem = f"it is not in force: its check failed: {step.complaint}"
    elif not outside.failed_step:
        setup.problem = "its check proves nothing, since it also succeeds with no mechanism"


def prove(site: Site, setups: Sequence[Setup]) -> None:
    """Sets the `problem` of each mechanism that does not work, and the evidence of the rest."""
    usable = [setup for setup in setups if not setup.problem]
    hosts = [*usable, site.unconfined]
    problems = build_programs(site, [(setup, witness(), ["main"]) for setup in hosts])
    for setup, problem in zip(hosts, problems, strict=True):
        if problem := problem or problems[-1]:
            hint = f". To get it: {setup.mechanism.install}" if setup.mechanism.install else ""
            setup.problem = f"a program for it {problem}{hint}"
    usable = [setup for setup in usable if not setup.problem]
    trials = []
    for setup in usable:
        unconfined = witness_trial(site, site.unconfined, *proof_arguments(site, setup))
        trials += [witness_trial(site, setup), unconfined]
    results = site.workspace.run(trials) if trials else []
    for setup, inside, outside in zip(usable, results[::2], results[1::2], strict=True):
        _judge(setup, inside, outside)
        if not setup.problem and setup.mechanism.proof.check:
            _judge_check(site, setup, setup.mechanism.proof.check)
        if setup.problem:
            setup.problem = setup.problem.replace(site.root, "$WORKSPACE")
        setup.info.evidence = [
            line.replace(site.root, "$WORKSPACE") for line in setup.info.evidence
        ]


def check_accounting(site: Site, setups: Sequence[Setup]) -> None:
    """Puts a known load under each mechanism. What does not show rightly becomes unavailable."""
    walled = [setup for setup in setups if setup.mechanism.changes_launch]
    if not walled:
        return
    loads = (["memory=1"], [f"memory={KNOWN_MEMORY}", f"steps={KNOWN_STEPS}"])
    hosts = [site.unconfined, *walled]
    results = site.workspace.run([witness_trial(site, s, *load) for s in hosts for load in loads])
    known_cpu = results[1].cpu - results[0].cpu
    for setup, idle, loaded in zip(walled, results[2::2], results[3::2], strict=True):
        ran = not idle.failed_step and not loaded.failed_step
        if not ran or loaded.cpu - idle.cpu < known_cpu / 2:
            setup.info.unavailable.append("cpu")
        if not ran or not 0.85 < (loaded.peak_rss - idle.peak_rss) / KNOWN_MEMORY < 1.25:
            setup.info.unavailable.append("peak_rss")
