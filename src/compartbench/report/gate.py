"""What `compare` prints."""

from collections.abc import Iterator, Sequence

from compartbench.analysis.gate import Change, Gate
from compartbench.analysis.guards import Ceiling
from compartbench.analysis.statistics import FEWEST_FOR_VERDICT, Comparison
from compartbench.report import phrases
from compartbench.report.document import Block, Bullets, Paragraph, Table
from compartbench.report.records import Plain
from compartbench.results.model import point_label


def _interval(ratio: Comparison | None) -> str:
    if not ratio:
        return "no ratio"
    if not ratio.interval or ratio.n < FEWEST_FOR_VERDICT:
        return f"under {FEWEST_FOR_VERDICT} samples"
    return " to ".join(f"{bound - 1:+.1%}" for bound in ratio.interval)


def _table(gate: Gate, caption: str, changes: Sequence[Change]) -> Table:
    rows = [
        [
            gate.new.name(change.new),
            gate.new.titled(change.new.mechanism),
            phrases.ratio(change.old.versus_baseline),
            phrases.ratio(change.new.versus_baseline),
            f"{change.growth.ratio - 1:+.1%}" if change.growth else "-",
            _interval(change.growth),
        ]
        for change in changes
    ]
    columns = ("Cell", "Mechanism", "Old", "New", "Growth", "95% interval")
    return Table(caption, columns, rows, numeric=range(2, 6))


def _ceilings(gate: Gate) -> Table:
    rows = [
        [
            gate.new.name(each.cell),
            gate.new.titled(each.cell.mechanism),
            f"{each.ratio.ratio - 1:+.1%}" if each.ratio else "-",
            _interval(each.ratio),
            each.status,
        ]
        for each in gate.ceilings
    ]
    caption = f"The new overheads, against the limit of {(gate.max_overhead or 0) * 100:g}%"
    columns = ("Cell", "Mechanism", "Overhead", "95% interval", "Status")
    return Table(caption, columns, rows, numeric=range(2, 4))


def blocks(gate: Gate) -> Iterator[Block]:
    limit = f"{gate.limit * 100:g}%"
    for status, caption in (
        ("within", f"Grew by no more than {limit}"),
        ("undecided", "Too noisy to decide"),
        ("grown", f"Grew by more than {limit}"),
    ):
        if changes := gate.having(status):
            yield _table(gate, caption, changes)
    if gate.ceilings:
        yield _ceilings(gate)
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
    if gate.breaches:
        yield Paragraph("Whatever the times say, this fails the gate:")
        yield Bullets(gate.breaches)
    grown, within, undecided = (len(gate.having(s)) for s in ("grown", "within", "undecided"))
    outcome = _of_run(gate, "Failed" if gate.failures else "Passed")
    yield Paragraph(
        f"{outcome}. Overheads: {grown} grown, {within} within {limit}, {undecided} undecided. "
        f"Probes: {len(gate.probes)} compared, {len(gate.weakened)} no longer contained."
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


def _overhead(ceiling: Ceiling) -> Plain:
    return {
        "experiment": ceiling.cell.experiment,
        "params": ceiling.cell.params,
        "metric": ceiling.cell.metric,
        "mechanism": ceiling.cell.mechanism,
        "ratio": ceiling.ratio and ceiling.ratio.ratio,
        "ratio_ci": ceiling.ratio and ceiling.ratio.interval,
        "status": ceiling.status,
    }


def _of_run(gate: Gate, text: str) -> str:
    return f"{gate.new.run.part}: {text}" if gate.new.run.part else text


def failures(gates: Sequence[Gate]) -> list[str]:
    return [_of_run(gate, failure) for gate in gates for failure in gate.failures]


def record(*gates: Gate) -> Plain:
    return {
        "format": 1,
        "passed": not failures(gates),
        "failures": failures(gates),
        "fail_over": gates[0].limit,
        "cells": [_cell(change) for gate in gates for change in gate.changes],
        "weakened": [new.model_dump() for gate in gates for _, new in gate.weakened],
        "only_old": [name for gate in gates for name in gate.only_old],
        "only_new": [name for gate in gates for name in gate.only_new],
        "notes": [note for gate in gates for note in gate.notes],
        "breaches": [breach for gate in gates for breach in gate.breaches],
        "strict": gates[0].strict,
        "max_overhead": gates[0].max_overhead,
        "overheads": [_overhead(ceiling) for gate in gates for ceiling in gate.ceilings],
    }
