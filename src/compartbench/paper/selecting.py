"""Finds the samples, the series or the probe's outcome that a layout asks for."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeVar

from compartbench.analysis.model import Analysis, Cell
from compartbench.experiments.params import Parameter, Value
from compartbench.paper.finding import imported_kinds
from compartbench.paper.layout import Take
from compartbench.paper.sources import Lack, Paper, Source
from compartbench.results.model import Params, PlannedCell, ProbeResult, Record

Found = TypeVar("Found", Cell, PlannedCell, Record, ProbeResult)
_PARSED: tuple[Literal["size", "duration", "share", "count"], ...] = (
    "size",
    "duration",
    "share",
    "count",
)
# As the value of a parameter in a layout: the cell that was not given it.
ABSENT = ""


class NotMeasured(Exception):
    """Says why a place stays empty."""


class Unfilled(NotMeasured):
    """No run fills a configuration."""

    def __init__(self, lack: Lack) -> None:
        super().__init__(str(lack))
        self.lack = lack


@dataclass(frozen=True)
class Selection:
    """One source of a configuration, and the take as it applies there."""

    source: Source
    take: Take

    @property
    def analysis(self) -> Analysis:
        return self.source.analysis

    def _fits(self, params: Params) -> bool:
        return fits(self.analysis, self.take, params)

    def cells(self, metric: str = "") -> list[Cell]:
        wanted = self.take.experiment, metric or self.take.metric, self.source.mechanism
        return [
            cell
            for cell in self.analysis.cells
            if (cell.experiment, cell.metric, cell.mechanism) == wanted and self._fits(cell.params)
        ]

    def counted(self) -> list[PlannedCell]:
        return [
            cell
            for cell in self.analysis.manifest.cells
            if (cell.experiment, cell.mechanism) == (self.take.experiment, self.source.mechanism)
            and self.take.count in cell.counts
            and self._fits(cell.params)
        ]

    def series(self) -> list[Record]:
        return [
            record
            for record in self.analysis.series
            if (record.experiment, record.mechanism)
            == (self.take.experiment, self.source.mechanism)
            and self._fits(record.params)
            and any({self.take.along, self.take.metric} <= point.keys() for point in record.series)
        ]

    def probes(self) -> list[ProbeResult]:
        return [
            result
            for result in self.analysis.probes
            if (result.probe, result.mechanism) == (self.take.probe, self.source.mechanism)
            and self._fits(result.params)
        ]

    def excuses(self) -> Iterator[str]:
        """What the run itself says of a figure that it lacks."""
        take, mechanism = self.take, self.source.mechanism
        for each in self.analysis.denials:
            named = each.experiment, each.metric, each.mechanism
            if named == (take.experiment, take.metric, mechanism) and self._fits(each.params):
                yield f"{mechanism} refused {take.metric}: {each.reason}"
        for record, _ in self.analysis.failures:
            named_failure = record.experiment, record.mechanism
            if named_failure == (take.experiment, mechanism) and self._fits(record.params):
                yield f"{take.experiment} failed under {mechanism}: {record.detail}"
        for skipped in self.analysis.manifest.skipped:
            if skipped.what == f"{take.experiment or take.probe} under {mechanism}":
                yield f"{skipped.what} was skipped: {skipped.reason}"


def parsed(analysis: Analysis, experiment: str, name: str, value: Value) -> Value:
    """As the run stores it: `1 KiB` is 1024."""
    info = analysis.manifest.experiments.get(experiment)
    stored_type = info.param_types.get(name) if info else None
    kind = next((each for each in _PARSED if each == stored_type), None)
    is_typed = isinstance(value, str) and value != ABSENT
    return Parameter(type=kind).parse(value) if kind and is_typed else value


def fits(analysis: Analysis, take: Take, params: Params) -> bool:
    """Another tool's files name few parameters, so there one that is absent fits."""
    is_import = analysis.manifest.provenance == "imported"
    return all(
        params.get(name, ABSENT) == parsed(analysis, take.experiment, name, value)
        for name, value in take.params.items()
        if name in params or not is_import
    )


def selections(paper: Paper, take: Take) -> Iterator[Selection]:
    name = take.configuration or paper.own_baseline
    own: Mapping[str, Value] = paper.layout.configurations[name].params
    take = take.model_copy(update={"params": {**own, **take.params}})
    for filler in paper.sources[name]:
        source = replace(filler, mechanism=take.mechanism or filler.mechanism)
        kinds = imported_kinds(source.analysis.manifest, source.mechanism)
        if not take.imported or source.analysis.manifest.provenance != "imported":
            yield Selection(source, take)
        # Of another import, nothing says whether its figures are the paper's or ours.
        elif kinds & {*paper.layout.imports}:
            yield Selection(source, take.over(take.imported))


def only(found: Sequence[Found]) -> Found:
    if len(found) > 1:
        first, second = found[0].params, found[1].params
        differing = ", ".join(name for name in first if first[name] != second.get(name))
        raise NotMeasured(f"the run has several values of {differing}, and the layout names none")
    return found[0]


def _offered(found: Sequence[Selection]) -> str:
    """The names that a take of this kind could have asked for."""
    names: list[str] = []
    for each in found:
        take, analysis = each.take, each.analysis
        own = take.experiment, each.source.mechanism
        if take.count:
            planned = (c for c in analysis.manifest.cells if (c.experiment, c.mechanism) == own)
            names += (name for cell in planned for name in cell.counts)
        elif not take.along:
            names += (c.metric for c in analysis.cells if (c.experiment, c.mechanism) == own)
    return f" (it has {', '.join(dict.fromkeys(names))})" if names else ""


def not_measured(paper: Paper, take: Take) -> NotMeasured:
    name = take.configuration or paper.own_baseline
    if not paper.sources[name]:
        return Unfilled(paper.lack(name, take.needs))
    found = list(selections(paper, take))
    if excuse := next((text for each in found for text in each.excuses()), None):
        return NotMeasured(excuse)
    what = f"the probe {take.probe}" if take.probe else take.experiment
    if any(
        Selection(each.source, each.take.model_copy(update={"params": {}})).cells()
        for each in found
    ):
        wanted = found[0].take.params.items()
        named = ", ".join(
            f"{key}={value}" if value != ABSENT else f"no {key}" for key, value in wanted
        )
        return NotMeasured(f"the run has {what}, but not with {named}")
    if take.needs:
        return NotMeasured(f"it needs {take.needs}")
    ran = {(c.experiment, c.mechanism) for each in found for c in each.analysis.cells}
    if any((take.experiment, each.source.mechanism) in ran for each in found):
        return NotMeasured(f"{what} has no figure '{take.count or take.metric}'{_offered(found)}")
    is_elsewhere = any(take.experiment == experiment for experiment, _ in ran)
    side = take.mechanism or paper.title(name)
    return NotMeasured(f"{what} was not run" + f" for '{side}'" * is_elsewhere)
