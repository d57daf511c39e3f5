"""The decision and the capabilities, as short as a terminal needs them."""

from collections.abc import Iterator

from compartbench.analysis.containment import other_probes
from compartbench.analysis.decision import decide
from compartbench.analysis.model import Analysis
from compartbench.report import phrases
from compartbench.report.capability_blocks import decision_blocks, matrix, open_routes
from compartbench.report.document import Block, Bullets, Paragraph, Table
from compartbench.results.model import point_label

MOST_COLUMNS = 5
MOST_PROBES_IN_FULL = 40
_GAP = Paragraph("")


def answer(analysis: Analysis) -> Iterator[Block]:
    cells = analysis.containment
    if not cells and not analysis.required:
        return
    yield from decision_blocks(analysis, decide(analysis))
    yield _GAP
    names = list(dict.fromkeys(each.mechanism for each in cells))
    active = {each.mechanism for each in cells if each.contained_routes or each.error_routes}
    idle = [name for name in names if name not in active] if len(names) > MOST_COLUMNS else []
    if shown := [each for each in cells if each.mechanism not in idle]:
        yield matrix(analysis, shown)
    lines = open_routes(shown, most=3) if len(names) <= MOST_COLUMNS else []
    if idle:
        lines.append(f"No route was contained under {phrases.listing(idle, 'or')}.")
    if len(names) > MOST_COLUMNS and open_routes(shown):
        lines.append("The report names the open routes.")
    if lines:
        yield from (Bullets(lines), _GAP)


def evidence(analysis: Analysis) -> Iterator[Block]:
    """A few probes in full. Of many, only those that the capabilities do not cover."""
    probes = analysis.probes
    if probes and len(probes) <= MOST_PROBES_IN_FULL and not analysis.cells:
        rows = [
            [point_label(p.probe, p.params), p.mechanism, p.outcome, p.evidence] for p in probes
        ]
        yield Table("Probes", ["Probe", "Mechanism", "Outcome", "Evidence"], rows)
        return
    held: dict[str, list[str]] = {}
    for result, outcome in other_probes(analysis.manifest, probes):
        names = held.setdefault(phrases.probe_label(result), [])
        if outcome == "contained":
            names.append(result.mechanism)
    if held:
        rows = [[label, ", ".join(names) or "none"] for label, names in held.items()]
        yield Table("Other probes", ["Probe", "Contained by"], rows)
