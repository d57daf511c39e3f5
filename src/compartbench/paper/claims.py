"""Whether the runs bear out each claim of a paper."""

import math
from dataclasses import dataclass, replace
from typing import Literal

from compartbench.errors import unknown
from compartbench.paper.grid import expand
from compartbench.paper.layout import Claim, Take
from compartbench.paper.sources import Paper
from compartbench.paper.values import Value, value_of
from compartbench.units import three_digits

Verdict = Literal["agrees", "differs", "not measured here"]
NOT_MEASURED: Verdict = "not measured here"
_CASES_SHOWN = 4


@dataclass(frozen=True)
class Judgement:
    claim: str
    verdict: Verdict
    reason: str


def _with_unit(number: float, unit: str) -> str:
    digits = f"{number:,.0f}" if float(number).is_integer() else three_digits(number)
    return digits + (unit if unit in ("", "%", "\N{MULTIPLICATION SIGN}") else f" {unit}")


def _test(claim: Claim, unit: str) -> str:
    if claim.equals is not None:
        return f"'{claim.equals}'"
    ends = (("at least", claim.at_least), ("at most", claim.at_most))
    return " and ".join(f"{word} {_with_unit(end, unit)}" for word, end in ends if end is not None)


def _seen(value: Value) -> str:
    if value.number is None:
        return f"'{value.text}'"
    text = _with_unit(value.number, value.unit)
    ends = [three_digits(end) if math.isfinite(end) else "any" for end in value.interval or ()]
    if ends == ["any", "any"]:
        return f"{text} (with no interval)"
    return f"{text} ({' to '.join(ends)})" if len(set(ends)) > 1 else text


def _holds(claim: Claim, value: Value) -> bool | None:
    """None where the interval reaches both sides of a bound."""
    if (claim.equals is None) == (value.number is None):
        raise ValueError("`equals` is for a probe's outcome, and at_least and at_most for numbers")
    if value.number is None:
        return value.text.lower() == str(claim.equals).lower()
    least = -math.inf if claim.at_least is None else claim.at_least
    most = math.inf if claim.at_most is None else claim.at_most
    low, high = value.interval or (value.number, value.number)
    if high < least or low > most:
        return False
    return True if least <= low and high <= most else None


def _require_possible(claim: Claim, take: Take) -> None:
    """A mistyped outcome would always differ."""
    outcomes = ("yes", "no") if take.answer else ("exposed", "contained")
    words = [take.words.get(each, each).lower() for each in outcomes]
    if take.probe and claim.equals is not None and claim.equals.lower() not in words:
        raise ValueError(unknown("outcome", claim.equals, words))


def _stand_in(paper: Paper, take: Take, value: Value) -> str:
    """What gave the value, if that is not what the paper measured."""
    for source in value.sources:
        if source.is_model:
            return f"{source.mechanism} is only a model"
        if "unverified" in source.labels:
            return f"nothing shows that {source.mechanism} was in force"
        if source.analysis.manifest.quick and not take.probe:
            return "a quick run has other sizes than the paper"
    wants_emulation = paper.layout.configurations[take.configuration or paper.baseline].emulated
    is_emulated = any("emulated" in source.labels for source in value.sources)
    return "the machine was emulated" if is_emulated and not (take.probe or wants_emulation) else ""


def _listed(cases: list[tuple[str, Value]]) -> str:
    shown = [f"{title} {_seen(value)}".strip() for title, value in cases[:_CASES_SHOWN]]
    more = len(cases) - len(shown)
    return "; ".join(shown) + (f"; and {more} more" if more else "")


def judge(paper: Paper, claim: Claim) -> Judgement:
    """A claim is about the paper's own baseline, whichever the report shows."""
    paper = replace(paper, baseline=paper.own_baseline)
    if not claim.take:
        return Judgement(claim.text, NOT_MEASURED, f"It needs {claim.needs}.")
    by_result: dict[bool | None, list[tuple[str, Value]]] = {True: [], False: [], None: []}
    missing, stand_in, unit = "", "", ""
    for case in expand(paper, claim.take, claim.cases):
        _require_possible(claim, take := claim.take.over(case))
        value = value_of(paper, take)
        missing = missing or value.missing
        if not value.missing:
            by_result[_holds(claim, value)].append((case.title, value))
            stand_in, unit = stand_in or _stand_in(paper, take, value), value.unit
    held, failed, open_ = by_result[True], by_result[False], by_result[None]
    asked = f"The claim needs {_test(claim, unit)}."
    if stand_in:
        seen = _listed([*failed, *open_, *held])
        return Judgement(
            claim.text, NOT_MEASURED, f"Not the real thing: {stand_in}. It gave {seen}. {asked}"
        )
    if failed:
        return Judgement(claim.text, "differs", f"Here: {_listed(failed)}. {asked}")
    if missing:
        return Judgement(claim.text, NOT_MEASURED, f"No value: {missing.rstrip('.')}.")
    if open_:
        reason = f"Too few samples to tell: {_listed(open_)}. {asked}"
        return Judgement(claim.text, NOT_MEASURED, reason)
    return Judgement(claim.text, "agrees", f"Here: {_listed(held)}. {asked}")
