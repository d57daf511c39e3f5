"""Which mechanisms of which runs fill each of a paper's configurations."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from compartbench.analysis.model import Analysis
from compartbench.errors import InputError, unknown
from compartbench.paper.finding import imported_kinds
from compartbench.paper.layout import Configuration, Layout, load_layout


@dataclass(frozen=True)
class Source:
    analysis: Analysis
    mechanism: str
    # It is a model of the configuration, and not the thing itself.
    is_model: bool = False

    @property
    def labels(self) -> list[str]:
        own = self.analysis.labels(self.mechanism)
        return list(dict.fromkeys([*own, *["modelled"] * self.is_model]))


@dataclass(frozen=True)
class Lack:
    """Why nothing fills a configuration."""

    title: str
    needs: str

    def __str__(self) -> str:
        return f"{self.title} needs {self.needs}" if self.needs else f"{self.title} was not run"


@dataclass(frozen=True)
class Paper:
    """A layout, with the runs that fill it."""

    path: Path
    layout: Layout
    analyses: Sequence[Analysis]
    sources: Mapping[str, Sequence[Source]]
    baseline: str

    @property
    def own_baseline(self) -> str:
        """It fills each place that names no configuration, also under `--baseline`."""
        return next(iter(self.layout.configurations))

    def leaves_out(self, configuration: str) -> bool:
        known = self.layout.configurations.get(configuration)
        return bool(known and known.optional and not self.sources[configuration])

    def title(self, configuration: str) -> str:
        known = self.layout.configurations.get(configuration)
        return (known and known.title) or configuration

    def lack(self, configuration: str, also_needs: str = "") -> Lack:
        needs = self.layout.configurations[configuration].needs, also_needs
        return Lack(self.title(configuration), ", and ".join(filter(None, needs)))


def _named_by(texts: Sequence[str], layout: Layout) -> str | None:
    """Later configurations are the more particular: `purecap-benchmark` is not `purecap`."""
    words = {word for text in texts for word in re.findall(r"[a-z0-9]+", text.lower())}
    configurations = reversed(layout.configurations.items())
    return next((name for name, each in configurations if words & {*each.import_words}), None)


def _imported_as(analysis: Analysis, label: str, layout: Layout) -> str | None:
    for name, each in layout.configurations.items():
        if label.lower() in (name.lower(), *each.mechanisms):
            return name
    files = [each["file"] for each in analysis.manifest.study["files"] if each["label"] == label]
    by_file = {_named_by([file], layout) for file in files}
    return _named_by([label], layout) or (by_file.pop() if len(by_file) == 1 else None)


def _sources(analysis: Analysis, name: str, layout: Layout) -> Iterator[Source]:
    wanted = layout.configurations[name]
    if imported_kinds(analysis.manifest) & {*layout.imports}:
        labels = (m for m in analysis.mechanisms if _imported_as(analysis, m, layout) == name)
        yield from (Source(analysis, label) for label in labels)
        return
    if wanted.optional and not any(
        all(cell.params.get(key, "") == value for key, value in wanted.params.items())
        for cell in analysis.cells
    ):
        return
    # A mechanism that could not run is listed only for the sake of its probes' errors.
    ran = {cell.mechanism for cell in analysis.cells}
    ran |= {probe.mechanism for probe in analysis.probes if probe.outcome != "error"}
    for mechanism in (each for each in (*wanted.mechanisms, *wanted.modelled_by) if each in ran):
        if wanted.emulated in (None, "emulated" in analysis.labels(mechanism)):
            yield Source(analysis, mechanism, mechanism not in wanted.mechanisms)
            return


def open_paper(path: Path, analyses: Sequence[Analysis], baseline: str | None = None) -> Paper:
    """`baseline` is a configuration, or any mechanism of the runs."""
    layout = load_layout(path)
    sources = {
        name: sorted(
            (source for analysis in analyses for source in _sources(analysis, name, layout)),
            key=lambda source: source.is_model,
        )
        for name in layout.configurations
    }
    # A mechanism that fills several stands for the first.
    filled = {each.mechanism: name for name, found in reversed(sources.items()) for each in found}
    chosen = baseline or next(iter(sources))
    if chosen not in sources and chosen not in filled:
        sources[chosen] = [Source(each, chosen) for each in analyses if chosen in each.mechanisms]
        if not sources[chosen]:
            known = [*layout.configurations, *(m for each in analyses for m in each.mechanisms)]
            raise InputError(f"--baseline: {unknown('configuration or mechanism', chosen, known)}")
        added = layout.configurations | {chosen: Configuration()}
        layout = layout.model_copy(update={"configurations": added})
    return Paper(path, layout, analyses, sources, chosen if chosen in sources else filled[chosen])
