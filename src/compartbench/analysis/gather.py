"""Reads a run's rounds once, into one array for each cell."""

from array import array
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from compartbench.analysis.model import Analysis, Cell, Denial, InTurns
from compartbench.errors import InputError
from compartbench.results.model import Caution, CellKey, Record


@dataclass
class _Pile:
    """All that was recorded of one experiment and parameters under one mechanism."""

    first: Record
    samples: int = 0
    last_round: int = 0
    columns: dict[str, tuple["array[float]", "array[int]"]] = field(default_factory=dict)
    denied: dict[str, str] = field(default_factory=dict)
    cautions: Counter[tuple[str, str]] = field(default_factory=Counter)
    failures: dict[str, list[Record]] = field(default_factory=dict)
    series: Record | None = None
    # By metric and round, the single trials of a process.
    repeats: dict[str, dict[int, "array[float]"]] = field(default_factory=dict)
    timed: Record | None = None
    nanoseconds: int = 0
    own_shares: dict[int, float] = field(default_factory=dict)
    # By metric: the totals, the steady values and the rounds.
    turns: dict[str, tuple["array[float]", "array[float]", "array[int]"]] = field(
        default_factory=dict
    )
    failed_turn: Record | None = None

    def add_turn(self, record: Record, number: int) -> None:
        if record.status != "ok":
            self.failed_turn = self.failed_turn or record
        for metric, value in record.values.items():
            if metric not in self.turns:
                self.turns[metric] = array("d"), array("d"), array("q")
            totals, steady, rounds = self.turns[metric]
            totals.append(value)
            steady.append(record.steady.get(metric, value))
            rounds.append(number)

    def add(self, record: Record, number: int) -> None:
        self.last_round = number
        if record.status != "ok":
            alike = self.failures.setdefault(record.status, [])
            alike.append(alike[0] if alike else record)
            return
        self.samples += 1
        self.nanoseconds += record.wall or 0
        if record.queued is not None and (share := record.own_share):
            self.own_shares[number] = share
        self.timed = self.timed or record
        for metric, value in record.values.items():
            if metric not in self.columns:
                self.columns[metric] = array("d"), array("q")
            self.columns[metric][0].append(value)
            self.columns[metric][1].append(number)
        for trial in (point for point in record.series if "trial" in point):
            for metric, value in trial.items():
                self.repeats.setdefault(metric, {}).setdefault(number, array("d")).append(value)
        self.denied |= record.denied
        if record.warnings:
            self.cautions.update((each.code, each.message) for each in record.warnings)
        if record.series and not self.series:
            self.series = record


def _cells(analysis: Analysis, pile: _Pile) -> list[Cell]:
    record, cells = pile.timed or pile.first, []
    metrics = analysis.manifest.experiments[record.experiment].metrics
    for metric, info in metrics.items():
        if (source := metric if metric in pile.columns else info.rate_of) not in pile.columns:
            continue
        values, rounds = (np.asarray(column) for column in pile.columns[source or metric])
        repeats = {n: np.asarray(own) for n, own in pile.repeats.get(source or metric, {}).items()}
        if source != metric:
            moved = record.params.get(metrics[source or metric].moves or "")
            if not isinstance(moved, int | float) or moved <= 0 or values.min() <= 0:
                continue
            values = moved * 1e9 / values
            repeats = {number: moved * 1e9 / own[own > 0] for number, own in repeats.items()}
        cell = Cell(
            record.experiment, record.params, metric, info, record.mechanism, values, rounds
        )
        cell.repeats = repeats
        cell.span = record.spans.get(metric)
        cell.clock = max(record.clock_cost or 0, record.clock_step or 0) or None
        cell.seconds = pile.nanoseconds / pile.samples / 1e9 or None
        cell.own_shares = pile.own_shares
        if pile.failed_turn:
            cell.apart_because = "it failed beside the others"
        elif metric in pile.turns:
            cell.in_turns = InTurns(*map(np.asarray, pile.turns[metric]))
        cells.append(cell)
    return cells


def _read(analysis: Analysis) -> list[_Pile]:
    piles: dict[object, _Pile] = {}

    def pile_of(record: Record) -> _Pile:
        key = (record.experiment, record.mechanism, frozenset(record.params.items()))
        if key not in piles:
            analysis.run.check_described(record)
            piles[key] = _Pile(record)
        return piles[key]

    def add(record: Record, number: int) -> None:
        pile = pile_of(record)
        if number and pile.last_round == number and analysis.manifest.paired:
            what = f"{record.experiment} under {record.mechanism}"
            raise InputError(f"{analysis.run.folder}: round {number} holds {what} twice")
        pile.add(record, number)
        if record.detail and record.status == "ok":
            remark = f"{record.mechanism}: {record.detail}"
            analysis.remarks.setdefault(record.experiment, {})[remark] = None

    for record in analysis.manifest.failures:
        add(record, 0)
    for each in analysis.run.rounds():
        analysis.rounds += 1
        analysis.swapped += each.swapped or 0
        analysis.seconds += each.seconds
        analysis.stolen += each.stolen or 0
        analysis.nodes[each.node] += 1
        if each.runnable is not None:
            analysis.runnable.append(each.runnable)
        for record in each.records:
            add(record, each.round)
        for record in each.turns:
            pile_of(record).add_turn(record, each.round)
    return list(piles.values())


def gather(analysis: Analysis) -> None:
    manifest, piles = analysis.manifest, _read(analysis)
    # Rounds are shuffled, so the order of the study has to come from the manifest.
    points = [(c.experiment, frozenset(c.params.items())) for c in manifest.cells]
    points += [(p.first.experiment, frozenset(p.first.params.items())) for p in piles]
    place: dict[object, int] = {point: index for index, point in enumerate(dict.fromkeys(points))}
    experiments, mechanisms = list(manifest.experiments), list(analysis.mechanisms)

    def order(each: Record | Cell) -> tuple[int, int, int, int]:
        metrics = list(manifest.experiments[each.experiment].metrics)
        return (
            experiments.index(each.experiment),
            metrics.index(each.metric) if isinstance(each, Cell) else 0,
            place[each.experiment, frozenset(each.params.items())],
            mechanisms.index(each.mechanism),
        )

    for pile in sorted(piles, key=lambda pile: order(pile.first)):
        first = pile.first
        analysis.cells += _cells(analysis, pile)
        analysis.failures += [(alike[0], len(alike)) for alike in pile.failures.values()]
        if pile.series:
            analysis.series.append(pile.series)
        for metric, reason in pile.denied.items():
            analysis.denials.append(
                Denial(first.experiment, first.params, metric, first.mechanism, reason)
            )
        where = f"{manifest.label(first.experiment, first.params)} under {first.mechanism}"
        if pile.failed_turn and not pile.failures:
            text = f"{where} works alone, but failed in turns, so rounds run apart decide"
            message = f"{text}: {pile.failed_turn.detail}"
            analysis.warnings.append(Caution(code="ran-apart", message=message))
        for (code, message), count in pile.cautions.items():
            text = f"{where}, in {count} of {pile.samples} samples: {message}"
            analysis.warnings.append(Caution(code=code, message=text))
    analysis.cells.sort(key=order)
    planned = {cell.key: cell for cell in manifest.cells}
    for cell in analysis.cells:
        if found := planned.get(CellKey(*cell.figure[:2], cell.mechanism)):
            cell.apart_because = cell.apart_because or found.apart_because
            cell.same_work, cell.differences = found.same_work, found.differences
            cell.not_compared = found.not_compared
