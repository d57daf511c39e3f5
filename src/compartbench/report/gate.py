"""What `compare` prints."""

from collections.abc import Iterator, Sequence

from compartbench.analysis.gate import Change, Gate
from compartbench.analysis.statistics import FEWEST_FOR_VERDICT
from compartbench.report import phrases
from compartbench.report.document import Block, Bullets, Paragraph, Table
from compartbench.report.records import Plain
from compartbench.results.model import point_label


def _interval(change: Change) -> str:
    if not change.growth:
        return "no ratio"
    if not change.growth.interval or change.growth.n < FEWEST_FOR_VERDICT:
        return f"under {FEWEST_FOR_VERDICT} samples"
    return " to ".join(f"{bound - 1:+.1%}" for bound in change.growth.interval)


def _table(gate: Gate, caption: str, changes: Sequence[Change]) -> Table:
    rows = [
        [
            gate.new.name(change.new),
            gate.new.titled(change.new.mechanism),
            phrases.ratio(change.old.versus_baseline),
            phrases.ratio(change.new.versus_baseline),
            f"{change.growth.ratio - 1:+.1%}" if change.growth else "-",
            _interval(change),
        ]
        for change in changes
    ]
    columns = ("Cell", "Mechanism", "Old", "New", "Growth", "95% interval")
    return Table(caption, columns, rows, numeric=range(2, 6))


def blocks(gate: Gate) -> Iterator[Block]:
    limit = f"{gate.limit * 100:g}%"
    for status, caption in (
        ("within", f"Grew by no more than {limit}"),
        ("undecided", "Too noisy to decide"),
        ("grown", f"Grew by more than {limit}"),
    ):
        if changes := gate.having(status):
            yield _table(gate, caption, changes)
    if gate.weakened:
        rows = [
            [point_label(new.probe, new.params), new.mechanism, new.outcome, new.evidence]
            for _, new in gate.weakened
        ]
        yield Table("No longer contained", ("Probe", "Mechanism", "Now", "Evidence"), rows)
    for side, names in ((gate.old, gate.only_old), (gate.new, gate.only_new)):
        if names:
            yield Paragraph(f"Only in {side.run.folder}:")
            yield Bullets(names)
    yield from (Paragraph(note, "muted") for note in gate.notes)
    grown, within, undecided = (len(gate.having(s)) for s in ("grown", "within", "undecided"))
    yield Paragraph(
        f"{'Failed' if gate.failures else 'Passed'}. Overheads: {grown} grown, {within} within "
        f"{limit}, {undecided} undecided. Probes: {len(gate.probes)} compared, "
        f"{len(gate.weakened)} no longer contained."
    )


def _cell(change: Change) -> Plain:
    before, after = change.old.versus_baseline, change.new.versus_baseline
    return {
        "experiment": change.new.experiment,
        "params": change.new.params,
        "metric": change.new.metric,
        "mechanism": change.new.mechanism,
        "old_ratio": before and before.ratio,
        "new_ratio": after and after.ratio,
        "growth": change.growth and change.growth.ratio,
        "growth_ci": change.growth and change.growth.interval,
        "status": change.status,
    }


def record(gate: Gate) -> Plain:
    return {
        "format": 1,
        "passed": not gate.failures,
        "failures": gate.failures,
        "fail_over": gate.limit,
        "cells": [_cell(change) for change in gate.changes],
        "weakened": [new.model_dump() for _, new in gate.weakened],
        "only_old": gate.only_old,
        "only_new": gate.only_new,
        "notes": gate.notes,
    }
