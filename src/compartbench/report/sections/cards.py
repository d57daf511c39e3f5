"""One page for each mechanism: what it costs and what it contains."""

import json
from collections.abc import Iterator, Sequence

from compartbench.analysis.containment import other_probes
from compartbench.analysis.model import Analysis, Cell
from compartbench.experiments.topics import built_in_experiments
from compartbench.report import phrases
from compartbench.report.capability_blocks import TONES
from compartbench.report.document import Block, Heading, Paragraph, Table, Tone, Toned
from compartbench.results.run import short_names
from compartbench.units import show

ORDER = 70
MOST_ROWS = 4
MOST_OTHER_ROWS = 12
Member = tuple[Analysis, str]
Measured = tuple[Analysis, Cell]
# Of capabilities, and of the probes that are no route to one. Where runs disagree, the first wins.
_OUTCOMES: dict[str, Tone] = {
    **{outcome: TONES[outcome] for outcome in ("open", "partly", "blocked", "untested")},
    "exposed": "bad",
    "error": "unsure",
    "contained": "good",
}


# Each cost, and the metrics that show it. A crossing is a topic, which experiments declare.
_CROSSING = "A crossing"
_COSTS = {
    _CROSSING: (),
    "Creation": ("launch", "start"),
    "Memory per compartment": ("per_replica",),
    "Server overhead": ("throughput",),
}


def _crossing_topic(scope: str) -> str:
    """A wall round a library is crossed by a call, and one round a process by way of the kernel."""
    return f"{scope}-crossing"


def _shows(analysis: Analysis, cell: Cell, cost: str) -> bool:
    if cost == _CROSSING:
        return analysis.shows(cell, _crossing_topic(analysis.mechanisms[cell.mechanism].scope))
    return cell.metric in _COSTS[cost]


def _to_run(cost: str, scope: str) -> str:
    names = [
        name
        for name, experiment in built_in_experiments().items()
        if set(_COSTS[cost]) & set(experiment.metrics)
        or (cost == _CROSSING and _crossing_topic(scope) in experiment.shows)
    ]
    return phrases.listing(names, "or")


def _cost_row(analysis: Analysis, cell: Cell) -> list[str | Toned]:
    base, comparison = analysis.figures[cell.figure][0], cell.versus_baseline
    has_base = base.mechanism == analysis.baseline
    return [
        analysis.name(cell),
        show(cell.median, cell.unit),
        f"{show(base.median, cell.unit)} ({base.mechanism})" if has_base else "-",
        phrases.ratio(comparison),
        phrases.interval(comparison),
        phrases.verdict_on(cell),
    ]


def _dearness(cell: Cell) -> float:
    """Its ratio to the baseline, turned so that above 1 is dearer."""
    ratio = cell.versus_baseline.ratio if cell.versus_baseline else 0
    return ratio if cell.info.better == "lower" or not ratio else 1 / ratio


def _dearest(found: Sequence[Measured], most: int) -> list[Measured]:
    """In the order of the run."""
    kept = sorted(found, key=lambda each: -_dearness(each[1]))[:most]
    return [each for each in found if each in kept]


def _other_costs(unshown: Sequence[Measured]) -> list[Measured]:
    """Each experiment's dearest headline figure, and then any other that costs something."""
    experiments: set[str] = set()
    leading, others = [], []
    for analysis, cell in sorted(unshown, key=lambda each: -_dearness(each[1])):
        verdict = cell.versus_baseline.verdict if cell.versus_baseline else None
        if cell.experiment not in experiments:
            experiments.add(cell.experiment)
            leading.append((analysis, cell))
        elif verdict in ("worse", None) and _dearness(cell) > 1 + analysis.manifest.margin:
            others.append((analysis, cell))
    return [*leading, *others][:MOST_OTHER_ROWS]


def _costs(name: str, members: Sequence[Member]) -> tuple[list[list[str | Toned]], list[str]]:
    """The rows, and the costs that no run measured."""
    rows: list[list[str | Toned]] = []
    missing = []
    scope = members[0][0].mechanisms[name].scope
    own = [(run, cell) for run, _ in members for cell in run.cells if cell.mechanism == name]
    unshown = [(run, cell) for run, cell in own if run.is_headline(cell)]
    for cost in _COSTS:
        found = [each for each in own if _shows(*each, cost)]
        rows += [[cost, *_cost_row(*each)] for each in _dearest(found, MOST_ROWS)]
        unshown = [each for each in unshown if not _shows(*each, cost)]
        if not found:
            missing.append(f"{cost.lower()} (run {_to_run(cost, scope)})")
    return rows + [["Other", *_cost_row(*each)] for each in _other_costs(unshown)], missing


def _containment(name: str, members: Sequence[Member]) -> list[list[str | Toned]]:
    seen: dict[str, set[str]] = {}
    for analysis, _ in members:
        for each in (each for each in analysis.containment if each.mechanism == name):
            seen.setdefault(each.capability, set()).add(each.outcome)
        for probe, outcome in other_probes(analysis.manifest, analysis.probes):
            if probe.mechanism == name and outcome in _OUTCOMES:
                seen.setdefault(phrases.probe_label(probe), set()).add(outcome)
    worst = {label: min(outcomes, key=list(_OUTCOMES).index) for label, outcomes in seen.items()}
    return [
        [Toned(outcome, tone), ", ".join(labels)]
        for outcome, tone in _OUTCOMES.items()
        if (labels := [label for label in worst if worst[label] == outcome])
    ]


def _card(name: str, members: Sequence[Member], several_runs: bool, first: bool) -> Iterator[Block]:
    (costs, missing), probes = _costs(name, members), _containment(name, members)
    if not costs and not probes:
        return
    analysis = members[0][0]
    info, runs = analysis.mechanisms[name], phrases.listing([run for _, run in members])
    yield Heading(f"Card: {analysis.titled(name)}", 3, new_page=not first)
    about = [f"From {runs}." if several_runs else "", info.description, *info.notes]
    if any(about):
        yield Paragraph(" ".join(filter(None, about)))
    if costs:
        columns = ["Cost", "Measured as", "Median", "Baseline", "Ratio", "95% interval", "Verdict"]
        yield Table(f"What {name} costs", columns, costs, numeric=(2, 3, 4, 5))
    if probes:
        yield Table(f"What {name} contains", ["Outcome", "Capabilities and other probes"], probes)
    if not probes:
        missing.append("what it contains (run the probes)")
    if missing:
        yield Paragraph(f"Not measured: {'; '.join(missing)}.", "muted")


def _identity(analysis: Analysis, name: str) -> str:
    """Runs share a card only if machine, access profile and mechanism are all the same."""
    manifest, info = analysis.manifest, analysis.mechanisms[name]
    machine = manifest.host or str(analysis.run.folder)
    built = [info.launch, info.compiler, info.launcher, info.version, analysis.labels(name)]
    params = manifest.study.get("params", {})
    settings = {key: value for key, value in params.items() if key.startswith(f"{name}.")}
    return json.dumps([machine, manifest.target, manifest.access, built, settings], sort_keys=True)


def joined(analyses: Sequence[Analysis]) -> Iterator[Block]:
    cards: dict[tuple[str, str], list[Member]] = {}
    for analysis, run in zip(analyses, short_names([a.run for a in analyses]), strict=True):
        for name, info in analysis.mechanisms.items():
            # A run of probes alone has no baseline: its first mechanism is one like any other.
            if not info.is_control and not (name == analysis.baseline and analysis.cells):
                cards.setdefault((name, _identity(analysis, name)), []).append((analysis, run))
    blocks: list[Block] = []
    for (name, _), members in cards.items():
        blocks += _card(name, members, several_runs=len(analyses) > 1, first=not blocks)
    if blocks:
        yield Heading("The mechanisms, one by one", new_page=True)
        yield from blocks
