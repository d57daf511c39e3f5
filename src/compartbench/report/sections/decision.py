"""The answer: which mechanism to use, and which capabilities each one blocks."""

from collections.abc import Iterator

from compartbench.analysis.decision import Decision, decide
from compartbench.analysis.error_table import compare_by_error
from compartbench.analysis.model import Analysis
from compartbench.probes.capabilities import QUESTIONS
from compartbench.report import phrases
from compartbench.report.capability_blocks import decision_blocks, matrix, open_routes
from compartbench.report.document import Block, Bullets, Heading, Paragraph, Table

ORDER = 1
_MEANING = (
    "A route is one way to use a capability, such as UDP over IPv6 for the network. 'blocked' "
    "means that every route which works here with no protection was tried and contained, under "
    "this run's access profile. It says nothing of other routes, or of bugs in the kernel or the "
    "sandbox. 'partly' and 'open' mean that a route got through; 'untested', that the evidence "
    "is incomplete."
)


def _costs(analysis: Analysis, decision: Decision) -> Iterator[Block]:
    rows = [
        [
            each.name,
            phrases.ratio(each.cost.overall),
            phrases.interval(each.cost.overall),
            phrases.ratio(each.cost.overall_memory),
            ", ".join(dict.fromkeys(experiment for experiment, _, _ in each.cost.main)),
            each.objection or "-",
        ]
        for each in decision.candidates
        if each.cost.main and each.name != analysis.baseline
    ]
    if rows:
        caption = f"Costs: the geometric mean of the headline ratios to {analysis.baseline}"
        columns = ["Mechanism", "Cost", "95% interval", "Memory", "From", "Passed over because"]
        yield Table(caption, columns, rows, numeric=(1, 2, 3), folded=True)


def _unlike_the_error_table(analysis: Analysis) -> Iterator[Block]:
    table = compare_by_error([analysis])
    rows = table.rows if table else ()
    if names := [
        row.mechanism for row in rows if row.price and row.price.against != analysis.baseline
    ]:
        text = (
            f"These costs are ratios to {analysis.baseline}. For {phrases.listing(names)} they "
            "include a change of compiler, options or allocator, which the table by class of "
            "error leaves out."
        )
        yield Paragraph(text, "muted")


def _routes(analysis: Analysis) -> Table:
    rows = [
        [each.mechanism, each.capability, each.outcome]
        + [
            ", ".join(routes) or "-"
            for routes in (
                each.open_routes,
                each.contained_routes,
                each.error_routes + each.untried_routes,
                each.uncounted_routes,
            )
        ]
        for name in analysis.mechanisms
        for each in analysis.containment
        if each.mechanism == name
    ]
    columns = ["Mechanism", "Capability", "Outcome", "Open", "Contained", "Not judged"]
    return Table("Every route", [*columns, "Absent, or fails anyway"], rows, folded=True)


def blocks(analysis: Analysis) -> Iterator[Block]:
    if not analysis.containment and not analysis.required:
        return
    decision = decide(analysis)
    yield Heading("Which to use")
    yield from decision_blocks(analysis, decision)
    yield from _unlike_the_error_table(analysis)
    yield from _costs(analysis, decision)
    if not analysis.containment:
        return
    yield Heading("What each mechanism blocks")
    yield matrix(analysis, analysis.containment)
    if lines := open_routes(analysis.containment):
        yield Bullets(lines)
    yield Paragraph(_MEANING, "muted")
    shown = dict.fromkeys(each.capability for each in analysis.containment)
    if asked := [[name, QUESTIONS[name]] for name in shown if name in QUESTIONS]:
        yield Table("What each capability asks", ["Capability", "Question"], asked, folded=True)
    yield _routes(analysis)
