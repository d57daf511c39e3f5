"""Traces: where the calls go, and what compartments would cost."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from compartbench.analysis.model import Analysis
from compartbench.policy.advice import explain
from compartbench.policy.constraints import Constraints
from compartbench.policy.demangling import readable
from compartbench.policy.grammar import Policy, render
from compartbench.policy.placement import Placement
from compartbench.policy.prediction import (
    ASSUMPTIONS,
    CrossingCost,
    measured_costs,
    own_cost,
    percent,
    score_table,
    scores,
    show_time,
)
from compartbench.policy.proposal import propose
from compartbench.report.crossing_plots import (
    MOST_COMPARTMENTS,
    MOST_LIBRARIES,
    compartment_graph,
    heat_map,
)
from compartbench.report.document import Block, Bullets, Code, Figure, Heading, Paragraph, Table
from compartbench.results.crossings import Trace, has_trace, read_trace
from compartbench.tracing.summary import headline
from compartbench.units import three_digits

ORDER = 40
HOTTEST = 20


def _hottest(trace: Trace, proposal: Placement) -> Table:
    default, total = Placement(Policy()), trace.total
    hottest = sorted(trace.calls, key=lambda call: -call.calls)[:HOTTEST]
    names = readable(call.symbol for call in hottest)
    rows = [
        [
            names[call.symbol],
            call.caller,
            call.callee,
            three_digits(call.calls / trace.units) if trace.units else f"{call.calls:,}",
            percent(call.calls / total),
            "both" if proposal.crosses(call) else "default" if default.crosses(call) else "neither",
        ]
        for call in hottest
    ]
    amount = f"Per {trace.unit}" if trace.units else "Calls"
    columns = ["Symbol", "Caller", "Callee", amount, "Share", "Crosses under"]
    caption = "The hottest symbols, and whether they cross under the default and the proposal."
    return Table(caption, columns, rows, numeric=(3, 4))


def _predictions(
    trace: Trace, policy: Policy, costs: Mapping[str, CrossingCost]
) -> Iterator[Block]:
    own = own_cost(trace)
    costs = {**({"two system calls": own} if own else {}), **costs}
    titled = {f"Predicted: {name}": cost for name, cost in costs.items()}
    columns, rows = score_table(trace, scores(trace, {"proposal": policy}), titled)
    what = "overhead" if trace.cpu else "added time"
    caption = (
        f"Crossings and predicted {what} for each policy." if costs else "Crossings by policy."
    )
    yield Table(caption, columns, rows, numeric=range(1, len(columns)))
    if not costs:
        yield Paragraph("For a prediction, report a run of the call experiment with this trace.")
        return
    facts = [f"One crossing: {cost}." for cost in costs.values()]
    if trace.cpu:
        facts.append(show_time(trace.cpu, trace))
    yield Bullets([*facts, *ASSUMPTIONS])


def _trace_blocks(trace: Trace, costs: Mapping[str, CrossingCost]) -> Iterator[Block]:
    yield Heading(
        "Library crossings (imported)" if trace.source == "kdump" else "Library crossings"
    )
    yield Code(trace.subject)
    yield Paragraph(headline(trace), "bad" if trace.saw_nothing else "")
    yield from (Paragraph(caution.message, "unsure") for caution in trace.cautions())
    if not trace.total:
        return
    proposal = propose(trace, Constraints())
    placement = Placement(proposal.policy)
    yield from _predictions(trace, proposal.policy, costs)
    among = f"between the {MOST_LIBRARIES} busiest callers and callees at most."
    caption = (
        f"Calls that CheriBSD recorded, {among}"
        if trace.source == "kdump"
        else f"Calls before any policy, {among} At a ?, none were counted, but the caller holds "
        "a pointer to the callee's code."
    )
    yield Figure(caption, partial(heat_map, trace))
    yield _hottest(trace, placement)
    yield Heading("Proposed compartments", 3)
    yield Bullets(list(explain(proposal)))
    if placement.traffic(trace.calls):
        each = f" per {trace.unit}" if trace.units else ""
        yield Figure(
            f"Crossings{each} under the proposal, between its {MOST_COMPARTMENTS} busiest "
            "compartments at most. Grey ones are built in.",
            partial(compartment_graph, trace, placement),
        )
    if trace.source == "tracer":
        yield Paragraph("These are Linux's names. `compartbench policy --target` gives CheriBSD's.")
    yield Code(render(proposal.policy))


def joined(analyses: Sequence[Analysis]) -> Iterator[Block]:
    """Any run of an empty call in the same report lends its costs to the predictions."""
    folders = [each.run.folder for each in analyses if has_trace(each.run.folder)]
    costs: dict[str, CrossingCost] = {}
    if not folders:
        return
    for run in (each.run for each in analyses):
        for name, cost in measured_costs(run.folder).items():
            costs[f"{name} ({run.folder.name})" if name in costs else name] = cost
    for folder in folders:
        yield from _trace_blocks(read_trace(folder), costs)
