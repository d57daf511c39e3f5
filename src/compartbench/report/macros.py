"""Every number of a report, under a key by which a paper can ask for it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import PurePath

from compartbench.analysis.decision import decide
from compartbench.analysis.model import Analysis, Cell
from compartbench.analysis.statistics import Comparison
from compartbench.report import phrases
from compartbench.report.assessments import percent, small_percent
from compartbench.results.assessments import Counts, advisories_in, ports_in
from compartbench.results.crossings import has_trace, read_trace
from compartbench.results.model import Params
from compartbench.results.run import short_names
from compartbench.units import show, three_digits

# The parts of a key, and the text that it stands for.
Entry = tuple[Sequence[str], str]


def key_of(parts: Sequence[str]) -> str:
    """A character that TeX could take for markup is spelled by its code: `&` is `(26)`."""
    return "/".join(re.sub(r"[^A-Za-z0-9_=.+-]", lambda c: f"({ord(c[0]):X})", p) for p in parts)


def _params(params: Params) -> list[str]:
    return [f"{name}={value}" for name, value in sorted(params.items())]


def _comparison(comparison: Comparison | None, prefix: str) -> Iterator[tuple[str, str]]:
    if not comparison:
        return
    yield f"{prefix}ratio", phrases.number(comparison.ratio)
    change = three_digits(100 * (comparison.ratio - 1))
    yield f"{prefix}percent", re.sub("^-", "\N{MINUS SIGN}", change) + "%"
    for end, bound in zip(("low", "high"), comparison.interval or (), strict=False):
        yield f"{prefix}{end}", phrases.number(bound)
    if comparison.verdict:
        yield f"{prefix}verdict", comparison.verdict


def _cell(cell: Cell) -> Iterator[tuple[str, str]]:
    yield "n", f"{cell.n:,}"
    for name, value in (("mean", cell.mean), ("sd", cell.sd), ("median", cell.median)):
        if value is not None:
            yield name, show(value, cell.unit)
    yield from _comparison(cell.versus_baseline, "")
    yield from _comparison(cell.versus_parent, "parent-")


def _measured(analysis: Analysis) -> Iterator[Entry]:
    for cell in analysis.cells:
        where = (cell.experiment, *_params(cell.params), cell.metric, cell.mechanism)
        yield from (((*where, name), text) for name, text in _cell(cell))
    for probe in analysis.probes:
        outcome = probe.outcome.replace("_", " ")
        yield ("probe", probe.probe, *_params(probe.params), probe.mechanism), outcome
    for each in analysis.containment:
        yield ("capability", each.capability, each.mechanism), each.outcome
        if each.open_routes:
            yield ("open-routes", each.capability, each.mechanism), ", ".join(each.open_routes)
    if analysis.required and (choice := decide(analysis).choice):
        yield ("choice",), choice.name
    # No report shows these counts, which read as a score. A paper may already use their keys.
    counts = Counter((probe.mechanism, str(probe.outcome)) for probe in analysis.probes)
    for mechanism in dict.fromkeys(probe.mechanism for probe in analysis.probes):
        for outcome in ("contained", "exposed"):
            yield ("probes", mechanism, outcome), str(counts[mechanism, outcome])
    for mechanism in analysis.mechanisms:
        yield ("mechanism", mechanism), analysis.titled(mechanism)
    if analysis.rounds:
        yield ("rounds",), f"{analysis.rounds:,}"


def _assessed(analysis: Analysis) -> Iterator[Entry]:
    folder = analysis.run.folder
    for file in advisories_in(folder):
        where = ("advisories", PurePath(file.file).stem)
        for name in Counts.model_fields:
            yield (*where, name), str(getattr(file, name))
            yield (*where, name, "share"), percent(getattr(file, name), file.total)
        for estimate in file.estimates:
            for end, count in (("low", estimate.low), ("high", estimate.high)):
                yield (*where, "estimate", estimate.mechanism, end), percent(count, file.total)
    for port in ports_in(folder):
        for part, effort in port.parts.items():
            within = ("port-effort", port.repository, part)
            yield from (((*within, name), f"{count:,}") for name, count in effort)
            yield (*within, "share"), small_percent(effort.lines_changed, effort.lines_total)
    if has_trace(folder):
        yield ("crossings",), f"{read_trace(folder).total:,}"


def values(analyses: Sequence[Analysis]) -> dict[str, str]:
    """With several runs, each key starts with the name of its folder."""
    found: dict[str, str] = {}
    seen: Counter[str] = Counter()
    for analysis, name in zip(analyses, short_names([a.run for a in analyses]), strict=True):
        prefix = PurePath(name).parts if len(analyses) > 1 else ()
        for parts, text in (*_measured(analysis), *_assessed(analysis)):
            key = key_of([*prefix, *parts])
            seen[key] += 1
            # Two files or repositories of one name must not replace each other's numbers.
            found[key if seen[key] == 1 else f"{key}/{seen[key]}"] = text
    return found
