"""What `compartbench policy` does: proposes a policy or checks one, and explains."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from compartbench.errors import InputError, MeasurementError
from compartbench.policy import naming
from compartbench.policy.constraints import Constraints, parse_constraints
from compartbench.policy.demangling import readable
from compartbench.policy.grammar import Policy, read_policy, render
from compartbench.policy.placement import Placement
from compartbench.policy.prediction import (
    ASSUMPTIONS,
    CrossingCost,
    own_cost,
    parse_cost,
    parse_time,
    percent,
    score_table,
    scores,
    show_overhead,
    show_time,
)
from compartbench.policy.proposal import Proposal, listing, propose
from compartbench.policy.single_walls import single_wall_notes, single_wall_table
from compartbench.results.crossings import Trace, read_trace
from compartbench.units import parse_share


@dataclass(frozen=True)
class Question:
    trace: Trace
    constraints: Constraints
    cost: CrossingCost | None
    most_overhead: float | None
    target: str | None

    @property
    def budget(self) -> float | None:
        """The most crossings that stay within the overhead, at the top of the cost's interval."""
        if self.most_overhead is None:
            return None
        if not self.cost or not self.trace.cpu:
            missing = "--time, the program's CPU time" if self.cost else "--cost, for one crossing"
            raise InputError(f"--max-overhead needs {missing}: this trace does not hold it")
        return self.most_overhead * self.trace.cpu / max(self.cost.high, 1e-9)


@dataclass(frozen=True)
class Scores:
    """A table with a policy's name in the first column, and its figures in the others."""

    columns: Sequence[str]
    rows: Sequence[Sequence[str]]


@dataclass
class Advice:
    policy: str = ""
    explanation: list[str | Scores] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)


def ask(
    folder: Path,
    *,
    isolate: Sequence[str] = (),
    apart: Sequence[str] = (),
    cost: str | None = None,
    time: str | None = None,
    most_overhead: str | None = None,
    target: str | None = None,
) -> Question:
    trace = read_trace(folder)
    if trace.saw_nothing:
        causes = " ".join(caution.message for caution in trace.cautions())
        raise MeasurementError(f"{folder}: the tracer could see nothing. {causes}")
    if time is not None:
        trace.cpu = parse_time("--time", time) * (trace.units or 1)
    try:
        share = None if most_overhead is None else parse_share(most_overhead)
    except ValueError as error:
        raise InputError(f"--max-overhead: {error}") from None
    constraints = parse_constraints(trace.names, isolate, apart)
    return Question(
        trace, constraints, parse_cost(cost) if cost else own_cost(trace), share, target
    )


def _prediction(question: Question, name: str, policy: Policy) -> Iterator[str | Scores]:
    trace, cost = question.trace, question.cost
    title = "Predicted overhead" if trace.cpu else "Predicted added time"
    columns, rows = score_table(trace, scores(trace, {name: policy}), {title: cost} if cost else {})
    yield ""
    yield Scores(columns, rows)
    if not cost:
        yield "For a prediction, give the cost of a crossing with --cost."
    else:
        if walls := single_wall_table(trace, question.constraints.isolated, cost):
            yield Scores(walls[0], walls[1:])
            yield from single_wall_notes(trace)
        yield f"One crossing: {cost}."
        if trace.cpu:
            yield show_time(trace.cpu, trace)
        yield from ("Assumptions:", *(f"  {assumption}" for assumption in ASSUMPTIONS))
    yield from (f"Warning: {caution.message}" for caution in trace.cautions())


def explain(proposal: Proposal) -> Iterator[str]:
    yield from (f"Grouped {reason}" for reason in proposal.reasons)
    if proposal.trusted:
        symbols = [symbol for symbol, _ in proposal.trusted.most_common()]
        yield f"Trusted, as pure functions of the C library: {', '.join(symbols)}."
    for merge in proposal.merges:
        yield (
            f"Merged to save {merge.saved:,} crossings. Given up: a flaw in "
            f"{listing(merge.one.libraries)} now reaches {listing(merge.other.libraries)}, "
            "and the reverse."
        )
    if not (proposal.reasons or proposal.trusted or proposal.merges):
        yield "There is nothing to add to the built-in policy."


def advise(question: Question) -> Advice:
    trace = question.trace
    proposal = propose(trace, question.constraints, question.budget)
    policy = proposal.policy
    advice = Advice(explanation=[*explain(proposal), *_prediction(question, "proposal", policy)])
    if question.target:
        known = naming.sonames_on(question.target, trace.names)
        policy, notes = naming.rename(policy, trace.names, known)
        advice.explanation += notes
    elif trace.source == "tracer" and policy.compartments:
        advice.explanation.append(
            "Warning: these are Linux's library names, and CheriBSD silently ignores a name that "
            "it does not know. Give --target ssh://BOARD or --target SYSROOT to use its own."
        )
    if proposal.fewest is not None and question.cost:
        advice.failures.append(
            f"no policy that was tried stays within {percent(question.most_overhead or 0)}. With "
            "all merged that may be, the prediction is still "
            f"{show_overhead(proposal.fewest, question.cost, trace.cpu)}, so nothing was merged."
        )
    advice.policy = render(policy)
    return advice


def check(question: Question, path: Path) -> Advice:
    trace, policy, budget = question.trace, read_policy(path), question.budget
    placement = Placement(policy)
    listed = [library for each in policy.compartments for library in each.libraries]
    known = naming.sonames_on(question.target, listed) if question.target else None
    advice = Advice(failures=question.constraints.broken_by(placement, trace.names))
    advice.explanation = [
        f"{path} follows CheriBSD's grammar.",
        *(f"Warning: {doubt}" for doubt in naming.doubts_about(policy, set(trace.names), known)),
        *_prediction(question, path.name, policy),
    ]
    forbidden = list(filter(placement.forbids, trace.calls))
    names = readable(call.symbol for call in forbidden)
    # A policy has the symbol, and the source has the name.
    shown = {symbol: symbol + f" ({name})" * (name != symbol) for symbol, name in names.items()}
    advice.failures += [
        f"{call.caller} calls {shown[call.symbol]} in {call.callee}, which is not exported to it: "
        "CheriBSD would end the program"
        for call in forbidden
    ]
    if budget is not None and placement.traffic(trace.calls).total() > budget:
        advice.failures.append(f"its overhead may be above {percent(question.most_overhead or 0)}")
    return advice
