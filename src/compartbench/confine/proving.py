"""Shows that each mechanism is in force, and that CPU time and memory can be seen through it."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from compartbench.batch import Batch
from compartbench.building.builder import Builder
from compartbench.building.installed import Installed
from compartbench.building.programs import build_programs
from compartbench.confine.evidence import (
    check_failure,
    check_status,
    check_trial,
    objection,
    sights,
    witness,
    witness_trial,
)
from compartbench.confine.launch import proof_arguments
from compartbench.confine.layers import with_layers_proven
from compartbench.confine.wall import Wall
from compartbench.targets.opened import OpenTarget, Slot
from compartbench.targets.trial import Trial, TrialResult

KNOWN_MEMORY = 64 << 20
KNOWN_STEPS = 100_000_000
# In nanoseconds. The witness lingers, so that a launcher which does not wait for it shows.
LINGER = 40_000_000
CLOCKS_MAY_DIFFER = 10_000_000
_SET_LIMITS = """
for limit in 'f file size' 'v address space' 't CPU time'; do
  [ "$(ulimit -${limit%% *})" = unlimited ] || echo "${limit#* } (ulimit -${limit%% *})"
done
"""


def _build_witnesses(builder: Builder, installed: Sequence[Installed]) -> Batch[Wall, str]:
    hosts = [host for each in installed for host in (each, each.undefended)]
    hosts.append(installed[0].unconfined)
    *problems, outside = build_programs(builder, [(each, witness(), ["main"]) for each in hosts])
    ready, skipped = [], {}
    for each, own, undefended in zip(installed, problems[::2], problems[1::2], strict=True):
        if problem := own or undefended or outside:
            skipped[each.name] = each.mechanism.with_advice(f"a program for it {problem}")
        else:
            ready.append(Wall(each))
    return Batch(ready, skipped)


def _limits(target: OpenTarget) -> str:
    """A runtime that meets one seldom says so."""
    (result,) = target.workspace.run_scripts([_SET_LIMITS])
    names = ", ".join(result.stdout.splitlines())
    return f". It may need more than the limit that is set on {names}" if names else ""


def _witness_problem(wall: Wall, inside: TrialResult) -> str | None:
    if step := inside.failed_step:
        return f"it cannot start a program: {step.complaint}{_limits(wall.installed.target)}"
    if not inside.said("alive"):
        return "it ended without running the program, or hid its output"
    step = inside.steps[0]
    late = (step.time_of("alive") or 0) - (step.started + step.wall)
    # A straggler is killed within a second, so a later time comes from a clock that was set.
    if CLOCKS_MAY_DIFFER < late < 1_000_000_000:
        return "it ends before its command does, so nothing of the command could be measured"
    doubt = objection(wall, step)
    return f"it is not in force: {doubt}" if doubt else None


def _check_problem(target: OpenTarget, wall: Wall, timeout: float) -> str | None:
    if not (check := wall.mechanism.proof.check):
        return None
    trials = [check_trial(each, check, timeout) for each in (wall, wall.unconfined)]
    inside, outside = target.workspace.run(trials)
    if failure := check_failure(inside):
        return f"it is not in force: its check failed: {failure}"
    if check_status(outside) is None:
        return f"its check proves nothing: with no mechanism, {check_failure(outside)}"
    if check_status(outside) == "0":
        return "its check proves nothing, since it also succeeds with no mechanism"
    return None


def _is_verified(wall: Wall) -> bool:
    mechanism, proof = wall.mechanism, wall.mechanism.proof
    does_nothing = not mechanism.rebuilds and not mechanism.changes_launch
    tells_apart = proof.objection(wall.outside, wall.outside) is not None
    # An ABI is a fact about the file, also where it is the one that the compiler prefers.
    return bool(proof.check) or tells_apart or does_nothing or proof.reads_the_binary


def _run_witnesses(builder: Builder, walls: Sequence[Wall], timeout: float) -> Batch[Wall, str]:
    target, trials = builder.target, []
    for wall in walls:
        same_sights = proof_arguments(wall, target.slot)
        lingers = [f"linger={LINGER}"] if wall.mechanism.launch.prefix else []
        trials.append(witness_trial(wall, timeout, *lingers))
        trials.append(witness_trial(wall.undefended, timeout, *same_sights))
    results = target.workspace.run(trials)
    ready, skipped = [], {}
    for wall, inside, outside in zip(walls, results[::2], results[1::2], strict=True):
        wall = replace(wall, outside=sights(outside.steps[0]))
        if problem := _witness_problem(wall, inside) or _check_problem(target, wall, timeout):
            skipped[wall.name] = target.hide_root(problem)
            continue
        lines = wall.mechanism.proof.summary(sights(inside.steps[0]), wall.installed.placeholders)
        evidence = list(map(target.hide_root, lines))
        wall = replace(wall, evidence=evidence, verified=_is_verified(wall))
        ready.append(with_layers_proven(builder, wall, timeout))
    return Batch(ready, skipped)


def prove(builder: Builder, installed: Sequence[Installed], timeout: float) -> Batch[Wall, str]:
    built = _build_witnesses(builder, installed)
    return built.then(lambda walls: _run_witnesses(builder, walls, timeout))


def check_accounting(target: OpenTarget, walls: Sequence[Wall], timeout: float) -> list[Wall]:
    """Puts a known load under each wall. What does not show rightly becomes unavailable."""
    doubtful = [wall for wall in walls if wall.mechanism.changes_launch]
    doubtful = [wall for wall in doubtful if not wall.mechanism.is_emulated]
    if not doubtful:
        return list(walls)
    loads = (["memory=1"], [f"memory={KNOWN_MEMORY}", f"steps={KNOWN_STEPS}"])
    hosts = [doubtful[0].unconfined, *doubtful]

    def under(wall: Wall, load: list[str]) -> Callable[[Slot], Trial]:
        return lambda slot: witness_trial(wall, timeout, *load, slot=slot)

    results = target.run_untimed([under(wall, load) for load in loads for wall in hosts])
    at_rest, under_load = results[: len(hosts)], results[len(hosts) :]
    known_cpu = under_load[0].cpu - at_rest[0].cpu
    checked = {}
    for wall, idle, loaded in zip(doubtful, at_rest[1:], under_load[1:], strict=True):
        ran, unavailable = not idle.failed_step and not loaded.failed_step, []
        if not ran or loaded.cpu - idle.cpu < known_cpu / 2:
            unavailable.append("cpu")
        if not ran or not 0.85 < (loaded.peak_rss - idle.peak_rss) / KNOWN_MEMORY < 1.25:
            unavailable.append("peak_rss")
        checked[wall] = replace(wall, unavailable=unavailable)
    return [checked.get(wall, wall) for wall in walls]
