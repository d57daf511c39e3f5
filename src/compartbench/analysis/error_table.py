"""For each mechanism: the classes of error that it stops, its cost, and its share of advisories."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from compartbench.analysis.comparing import compare
from compartbench.analysis.containment import statuses
from compartbench.analysis.costs import Figure, combined
from compartbench.analysis.model import Analysis, Cell
from compartbench.analysis.statistics import Comparison
from compartbench.definitions import validate
from compartbench.mechanisms.defending import EMULATED
from compartbench.probes.model import PROBES, load_probe
from compartbench.results.model import ProbeResult
from compartbench.results.run import short_names
from compartbench.study.defaults import DEFAULTS
from compartbench.study.error_table import AdvisoryList, ErrorClass, ErrorTable

Cwes = Mapping[str, Sequence[int]]


@dataclass(frozen=True)
class Stops:
    """Some probes under one mechanism. Those that fail with no protection too are left out."""

    judged: Sequence[ProbeResult]
    # The run lacks them, they could not run, or they ended in an error.
    unjudged: Sequence[str]

    @property
    def contained(self) -> int:
        return sum(each.outcome == "contained" for each in self.judged)

    @property
    def rate(self) -> float | None:
        return fmean(map(stop_rate, self.judged)) if self.judged else None


@dataclass(frozen=True)
class Share:
    value: float
    # False where a probe that bears on it was not judged, and so counted as not stopped.
    is_complete: bool


@dataclass(frozen=True)
class Price:
    """A cost on some workloads, as a ratio to that of the mechanism `against`."""

    against: str
    workloads: Sequence[str]
    time: Comparison | None
    memory: Comparison | None


@dataclass(frozen=True)
class Row:
    analysis: Analysis
    run: str
    mechanism: str
    # By the name of a class, and of a list of advisories.
    stops: Mapping[str, Stops]
    shares: Mapping[str, Share | None]
    price: Price | None

    @property
    def labels(self) -> list[str]:
        return self.analysis.labels(self.mechanism)

    @property
    def is_by_chance(self) -> bool:
        """Whether some probe was stopped in some of its tries only."""
        results = (result for each in self.stops.values() for result in each.judged)
        return any(0 < stop_rate(result) < 1 for result in results)


@dataclass(frozen=True)
class Comparisons:
    """A study's table, filled in from one run or several."""

    layout: ErrorTable
    rows: Sequence[Row]
    # For each list, the share of a mechanism that stopped every probe.
    ceilings: Mapping[str, float]


def stop_rate(result: ProbeResult) -> float:
    return float(result.outcome == "contained") if result.rate is None else result.rate


def _worst_results(analysis: Analysis) -> dict[tuple[str, str], tuple[ProbeResult, str]]:
    """By mechanism and probe, with its status. A probe may have run with several parameters."""
    order = ("exposed", "error", "not_applicable", "contained", "uncounted")
    found = statuses(analysis.manifest, analysis.probes)
    found.sort(key=lambda pair: (order.index(pair[1]), stop_rate(pair[0])), reverse=True)
    return {(result.mechanism, result.probe): (result, status) for result, status in found}


def _stops(
    of: ErrorClass, mechanism: str, results: Mapping[tuple[str, str], tuple[ProbeResult, str]]
) -> Stops:
    judged, unjudged = [], []
    for probe in of.probes:
        result, status = results.get((mechanism, probe), (None, ""))
        if result and status in ("contained", "exposed"):
            judged.append(result)
        elif status != "uncounted":
            unjudged.append(probe)
    return Stops(judged, unjudged)


def share_stopped(advisories: AdvisoryList, rates: Mapping[str, float], cwes: Cwes) -> float:
    """Each advisory counts by the mean rate of the probes that have one of its CWEs."""
    stopped = 0.0
    for each in advisories.within_reach:
        if alike := [rate for probe, rate in rates.items() if set(cwes[probe]) & set(each.cwe)]:
            stopped += each.count * fmean(alike)
    return stopped / advisories.total


def _share(advisories: AdvisoryList, stops: Sequence[Stops], cwes: Cwes) -> Share | None:
    rates = {result.probe: stop_rate(result) for each in stops for result in each.judged}
    unjudged = [probe for each in stops for probe in each.unjudged]
    is_complete = not share_stopped(advisories, dict.fromkeys(unjudged, 1), cwes)
    value = share_stopped(advisories, dict.fromkeys(unjudged, 0.0) | rates, cwes)
    return Share(value, is_complete) if rates else None


def _reference(analysis: Analysis, name: str, plain_builds: Sequence[str]) -> str:
    """The same build without the defence: the nearest plain build among its ancestors."""
    waiting, ancestors = [name], set()
    while waiting:
        if (info := analysis.mechanisms.get(waiting.pop())) and info.name not in ancestors:
            ancestors.add(info.name)
            waiting += [info.parent or "", *info.layers]
    # On CheriBSD the compiler's own way is not the baseline.
    plain = [DEFAULTS.baseline] if DEFAULTS.baseline not in (name, analysis.own_baseline) else []
    nearest = (each for each in reversed([*plain, *plain_builds]) if each in ancestors)
    return next(nearest, analysis.baseline)


def _ratio(analysis: Analysis, cell: Cell, against: str) -> Comparison | None:
    """Turned so that above 1 is dearer."""
    if cell.mechanism == against:
        return Comparison(against, cell.n, 1, error=0, degrees=max(1, cell.n - 1))
    known = {each.against: each for each in (cell.versus_baseline, cell.versus_parent) if each}
    # Of a copy, since comparing may note on the cell why it was judged apart.
    each = known.get(against) or compare(analysis, replace(cell), against)
    return each if not each or cell.info.better == "lower" else replace(each, ratio=1 / each.ratio)


def _price(analysis: Analysis, name: str, against: str) -> Price | None:
    if EMULATED in analysis.labels(name):
        return None
    time: dict[Figure, Comparison] = {}
    memory: dict[Figure, Comparison] = {}
    for cell in filter(analysis.is_headline, analysis.cells):
        counts = cell.mechanism == name and cell.same_work is not False
        if counts and (ratio := _ratio(analysis, cell, against)):
            (memory if cell.unit == "B" else time)[cell.figure] = ratio
    workloads = list(dict.fromkeys(experiment for experiment, _, _ in (*time, *memory)))
    price = Price(against, workloads, combined(time, time), combined(memory, memory))
    return price if workloads else None


def _rows(layout: ErrorTable, analysis: Analysis, run: str, cwes: Cwes) -> Iterator[Row]:
    results = _worst_results(analysis)
    for name, info in analysis.mechanisms.items():
        if info.is_control or name in layout.plain_builds:
            continue
        stops = {each.name: _stops(each, name, results) for each in layout.classes}
        shares = {each.name: _share(each, [*stops.values()], cwes) for each in layout.advisories}
        price = _price(analysis, name, _reference(analysis, name, layout.plain_builds))
        if price or any(each.judged for each in stops.values()):
            yield Row(analysis, run, name, stops, shares, price)


def _cwes(layout: ErrorTable, analyses: Sequence[Analysis]) -> Cwes:
    """Also of probes that no run has, since a share without them is incomplete."""
    stored = {name: info.cwe for each in analyses for name, info in each.manifest.probes.items()}
    absent = layout.probes - stored.keys()
    built_in = PROBES.built_in() if absent else {}
    return stored | {name: load_probe(name).cwe if name in built_in else [] for name in absent}


def compare_by_error(
    analyses: Sequence[Analysis], own_lists: Sequence[AdvisoryList] = ()
) -> Comparisons | None:
    """The table of the first run whose study has one, with rows from all the runs."""
    first = next((each for each in analyses if each.manifest.study.get("error_table")), None)
    if not first:
        return None
    layout = validate(ErrorTable, first.manifest.study["error_table"], first.run.folder)
    if own_lists:
        published = [each.model_copy(update={"shares": {}}) for each in layout.published]
        layout = layout.model_copy(update={"advisories": own_lists, "published": published})
    cwes, names = _cwes(layout, analyses), short_names([each.run for each in analyses])
    rows = [row for pair in zip(analyses, names, strict=True) for row in _rows(layout, *pair, cwes)]
    perfect = dict.fromkeys(layout.probes, 1.0)
    ceilings = {each.name: share_stopped(each, perfect, cwes) for each in layout.advisories}
    return Comparisons(layout, rows, ceilings) if rows else None
