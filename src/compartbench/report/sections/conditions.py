"""Warnings, what was skipped, and all that is needed to repeat the run."""

from collections.abc import Iterator

from compartbench.analysis.model import Analysis
from compartbench.report import phrases
from compartbench.report.document import Block, Bullets, Code, Heading, Paragraph, Table
from compartbench.report.launch_lines import launch_lines
from compartbench.report.skipped import by_reason
from compartbench.results.model import MechanismInfo
from compartbench.units import show, show_seconds

ORDER = 90
_FINER = {
    "create": "Create",
    "browse": "List",
    "look": "Check on",
    "run": "Only these programs",
    "environment": "Only these variables",
    "calls": "Only these calls",
}
_STOPS = {
    "rounds": "at its count of rounds",
    "budget": "on its budget",
    "precision": "on reaching its precision",
    "failures": "because every cell kept failing",
}


def access_profile(analysis: Analysis) -> Table:
    access = analysis.manifest.access
    ports = ", ".join(map(str, access.get("ports", [])))
    network = (f"open, TCP ports {ports}" if ports else "open") if access.get("network") else "shut"
    system = access.get("system", []) if access.get("system_files", True) else ["the C library"]
    rows = [
        [
            "Read",
            ", ".join(["the programs under test", *access.get("read", []), *system]),
        ],
        ["Write", ", ".join(["an empty scratch directory", *access.get("write", [])])],
        ["Network", network],
        ["Start programs", "allowed" if access.get("programs") else "not allowed"],
        ["Further denied calls", ", ".join(access.get("deny_calls", [])) or "none"],
    ]
    rows += [[title, ", ".join(access[key])] for key, title in _FINER.items() if access.get(key)]
    caption = (
        "The access profile, for timings and probes alike. A mechanism enforces what it can of it."
    )
    return Table(caption, ["Access", "Granted"], rows)


def _proof(analysis: Analysis, mechanism: MechanismInfo) -> str:
    """What did not hold is never shown as a proof."""
    name, seen = mechanism.name, "; ".join(mechanism.evidence)
    if skipped := [each.reason for each in analysis.manifest.skipped if each.what == name]:
        return f"none: {skipped[0]}"
    failed = (n for r, n in analysis.failures if (r.mechanism, r.status) == (name, "unproven"))
    if count := sum(failed):
        return f"it failed in {phrases.counted(count, 'trial')}. Before the run: {seen}"
    if not mechanism.verified:
        return f"none, since this is not enough to show it: {seen}" if seen else "none"
    return seen or "none"


def _mechanisms(analysis: Analysis) -> Iterator[Block]:
    infos = analysis.manifest.mechanisms
    rows = [
        [
            analysis.titled(m.name),
            " ".join([m.description, *m.notes, m.version]).strip(),
            _proof(analysis, m),
        ]
        for m in infos
    ]
    yield Table(
        "The mechanisms, and the proof that each was in force",
        ["Mechanism", "What it is", "Proof"],
        rows,
    )
    commands = [
        [m.name, "; ".join(filter(None, (m.compiler, m.launcher))), m.launch or "-"] for m in infos
    ]
    yield Table(
        "How each was built and launched", ["Mechanism", "Build", "Launch"], commands, folded=True
    )


def _method(analysis: Analysis) -> str:
    manifest = analysis.manifest
    text = (
        "A sample is one process. A ratio is a geometric mean. 'same' means that its interval lies "
        f"within {manifest.margin * 100:g}%; 'worse' and 'better' are significant after Holm's "
        "correction; 'unsure' comes with the smallest effect that the run could have found. "
        f"Outliers (rule: {analysis.outlier_rule}) are "
        f"{'removed' if analysis.outliers_dropped else 'counted and kept'}."
    )
    if manifest.stopped in _STOPS and manifest.paired:
        rounds, took = (
            phrases.counted(analysis.rounds, "round"),
            show_seconds(manifest.measuring_seconds),
        )
        text += f" The run stopped {_STOPS[manifest.stopped]}: {rounds} in {took},"
        text += f" with seed {manifest.seed}."
    if clock := next(
        (c.clock for c in analysis.cells if c.clock and c.mechanism == analysis.baseline), None
    ):
        text += f" One reading or step of the baseline's clock takes {show(clock, 'ns')}."
    return text


def blocks(analysis: Analysis) -> Iterator[Block]:
    manifest = analysis.manifest
    if analysis.warnings:
        yield Heading("Warnings")
        yield Bullets([f"{warning.code}: {warning.message}" for warning in analysis.warnings])
    outputs = [[r.experiment, r.mechanism, r.output] for r, _ in analysis.failures if r.output]
    if outputs:
        yield Table(
            "The output of failed trials",
            ["Experiment", "Mechanism", "Output"],
            outputs,
            folded=True,
        )
    if manifest.skipped:
        yield Heading("Skipped")
        rows = [[what, why] for why, what in by_reason(manifest.skipped).items()]
        yield Table("What did not run", ["What", "Why"], rows)
    if not (manifest.mechanisms or manifest.facts or manifest.repeat):
        return
    yield Heading("Conditions")
    if analysis.cells:
        yield Paragraph(_method(analysis))
    if manifest.access:
        yield from _mechanisms(analysis)
        yield access_profile(analysis)
        yield from launch_lines(manifest)
    if manifest.facts:
        rows = [[fact.name, fact.value, fact.command] for fact in manifest.facts]
        rows += [[name, version, ""] for name, version in manifest.versions.items()]
        if len(analysis.nodes) > 1:
            rows.append(
                ["Rounds by node", ", ".join(f"{n}: {c}" for n, c in analysis.nodes.items()), ""]
            )
        yield Table("The host", ["Fact", "Value", "Command"], rows)
    if manifest.repeat:
        yield Paragraph("To repeat this run:")
        yield Code(manifest.repeat)
