"""Compares the answers that calls got inside a wall with those that they get with no mechanism."""

from typing import NamedTuple

from compartbench.results.surface import CallOutcome, Surface
from compartbench.targets.trial import StepResult

# The target's numbers, which are Linux's whatever the controller runs.
_ENOSYS = "38"
_REFUSALS = {"1": "EPERM", "13": "EACCES", _ENOSYS: "ENOSYS", "SIGSYS": "SIGSYS"}
_LOST, _NO_SHIELD = "lost", "none"


class Answer(NamedTuple):
    """An error's number, 0, or SIGSYS. surface.c explains the shield."""

    plain: str
    shielded: str

    @property
    def is_filtered(self) -> bool:
        return self.shielded not in (_ENOSYS, _LOST, _NO_SHIELD)


def _answers(step: StepResult) -> dict[str, dict[str, list[Answer]]]:
    """By family and call, one for each try."""
    families: dict[str, dict[str, list[Answer]]] = {}
    calls: dict[str, list[Answer]] = {}
    for line in step.stdout.splitlines():
        match line.partition("@cb ")[2].split():
            case ["family", *title]:
                calls = families.setdefault(" ".join(title), {})
            case ["call", name]:
                calls[name] = []
            case ["call", name, plain, shielded]:
                calls.setdefault(name, []).append(Answer(plain, shielded))
    return families


def _outcome(inside: Answer, outside: Answer) -> CallOutcome:
    if _LOST in (inside.plain, outside.plain):
        return "untried"
    if inside.is_filtered:
        return "unavailable" if outside.is_filtered else "refused"
    if inside.plain == outside.plain:
        return "unavailable" if outside.is_filtered or inside.plain == _ENOSYS else "reachable"
    return "refused" if inside.plain in _REFUSALS else "reachable"


def _of_tries(inside: list[Answer], outside: list[Answer]) -> CallOutcome:
    seen = {_outcome(*pair) for pair in zip(inside, outside, strict=False)}
    widest_first: tuple[CallOutcome, ...] = ("reachable", "untried", "refused", "unavailable")
    return next((outcome for outcome in widest_first if outcome in seen), "untried")


def read_surface(mechanism: str, inside: StepResult, outside: StepResult) -> Surface:
    surface, unconfined = Surface(mechanism=mechanism), _answers(outside)
    for family, calls in _answers(inside).items():
        for name, tries in calls.items():
            outcome = _of_tries(tries, unconfined.get(family, {}).get(name, []))
            surface.families.setdefault(family, {})[name] = outcome
            if outcome == "refused":
                surface.refusals[name] = _REFUSALS.get(tries[0].plain, f"error {tries[0].plain}")
                if tries[0].is_filtered:
                    surface.filtered.append(name)
    kernel, own_kernel = inside.said("kernel"), outside.said("kernel")
    # A personality can change the release alone, but not the text after it.
    if kernel and own_kernel and kernel[0].split()[1:] != own_kernel[0].split()[1:]:
        surface.other_kernel = kernel[0].partition(" ")[0]
    return surface
