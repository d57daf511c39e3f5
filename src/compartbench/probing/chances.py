"""Repeats the probes of a defence that works by chance, and makes one verdict of the tries."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from compartbench.mechanisms.defence import TRIES
from compartbench.probing.judge import judge, observe
from compartbench.probing.model import Attempt, Verdict
from compartbench.targets.trial import TrialResult

# A tag of four bits is missed this many times in a row once in 50,000.
FIRST_TRIES = 4


def with_repeats(attempt: Attempt) -> Attempt:
    """Only for a mistake in one program, which a fault may stop."""
    probe = attempt.probe
    is_mistake = probe.crash_is == "contained" and len(probe.roles_for(attempt.params)) == 1
    if attempt.settled or not attempt.wall or probe.together or not is_mistake:
        return attempt
    layers = [layer for layer in attempt.wall.layers if layer.mechanism.defence]
    tries = max((int(layer.placeholders.get(TRIES, 1)) for layer in layers), default=1)
    return replace(attempt, repeats=[replace(attempt) for _ in range(tries - 1)])


def tries_of(attempt: Attempt, results: Mapping[Attempt, TrialResult]) -> list[Attempt]:
    """A few at first, and all of them once one has been stopped."""
    tries = [attempt, *attempt.repeats]
    first = tries[:FIRST_TRIES]
    seen = (observe(each, results[each]) for each in first if each in results)
    return tries if any(each.outcome == "contained" for each in seen) else first


def one_verdict(verdicts: Sequence[Verdict]) -> Verdict:
    for outcome in ("error", "not_applicable"):
        if other := next((each for each in verdicts if each.outcome == outcome), None):
            return other
    caught = [each for each in verdicts if each.outcome == "contained"]
    missed = [each for each in verdicts if each.outcome == "exposed"]
    usual = caught[0] if len(caught) > len(missed) else missed[0]
    evidence = f"{usual.evidence} (stopped in {len(caught)} of {len(verdicts)} tries)"
    late = sum(each.caught_late for each in caught)
    return Verdict(usual.outcome, evidence, len(verdicts), len(caught), late)


def judge_tries(attempt: Attempt, results: Mapping[Attempt, TrialResult]) -> Verdict:
    """The outcome of most tries. One error makes it an error."""
    verdicts = [judge(each, results) for each in tries_of(attempt, results)]
    return one_verdict(verdicts) if attempt.repeats else verdicts[0]
