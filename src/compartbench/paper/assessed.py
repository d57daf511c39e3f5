"""A layout's values from assessments: past vulnerabilities, and the effort of ports."""

from collections.abc import Sequence
from pathlib import PurePath

from compartbench.errors import unknown
from compartbench.paper.layout import Assessed
from compartbench.paper.selecting import NotMeasured
from compartbench.paper.sources import Paper
from compartbench.results.assessments import (
    AdvisoryFile,
    Counts,
    Effort,
    Port,
    advisories_in,
    ports_in,
)

# For `of`: all the CWEs that were assigned.
ASSIGNED = "assigned"


def advisory_files(paper: Paper) -> list[AdvisoryFile]:
    return [file for each in paper.analyses for file in advisories_in(each.run.folder)]


def ports(paper: Paper) -> list[Port]:
    return [port for each in paper.analyses for port in ports_in(each.run.folder)]


def is_named(name: str, word: str) -> bool:
    return word.lower() in name.lower()


def _totals(parts: Sequence[Counts | Effort], model: type[Counts | Effort]) -> dict[str, int]:
    return {name: sum(getattr(part, name) for part in parts) for name in model.model_fields}


def _of_advisories(paper: Paper, wanted: Assessed) -> dict[str, int]:
    files = (f for f in advisory_files(paper) if is_named(PurePath(f.file).name, wanted.advisories))
    if not (file := next(files, None)):
        raise NotMeasured(f"it needs a folder from `advisories {wanted.advisories}.csv --out`")
    groups = file.cwe_groups
    chosen = [
        group
        for name, group in groups.items()
        if name in (wanted.weaknesses or groups) and name not in wanted.without
    ]
    totals = _totals(chosen if wanted.weaknesses or wanted.without else [file], Counts)
    if wanted.count == "with_compartments" and totals["crash_not_assessed"]:
        raise NotMeasured(f"{PurePath(file.file).name} does not say which faults are only a crash")
    return totals | {ASSIGNED: sum(group.total for group in groups.values())}


def _of_ports(paper: Paper, wanted: Assessed) -> dict[str, int]:
    measured, efforts = ports(paper), []
    for word in wanted.ports:
        if not (port := next((p for p in measured if is_named(p.repository, word)), None)):
            raise NotMeasured("it needs a folder from `port-effort --out`, for each ported project")
        efforts += [effort for name, effort in port.parts.items() if name in wanted.parts]
    return _totals(efforts, Effort)


def assessed(paper: Paper, wanted: Assessed) -> float:
    """A count or, with `of`, its percentage of another."""
    known = [*Counts.model_fields, ASSIGNED] if wanted.advisories else list(Effort.model_fields)
    if bool(wanted.advisories) == bool(wanted.ports):
        raise ValueError("`assessed` names either `advisories` or `ports`")
    for name in {wanted.count, wanted.of or wanted.count} - {*known}:
        raise ValueError(unknown("count", name, known))
    totals = _of_advisories(paper, wanted) if wanted.advisories else _of_ports(paper, wanted)
    if not wanted.of:
        return float(totals[wanted.count])
    if not totals[wanted.of]:
        raise NotMeasured(f"there is no share of a {wanted.of} of 0")
    return 100 * totals[wanted.count] / totals[wanted.of]
