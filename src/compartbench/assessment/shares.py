"""Counts the advisories that are mitigated, and estimates the share from measured probes."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from compartbench.assessment import advisories
from compartbench.assessment.advisories import Advisory
from compartbench.errors import InputError
from compartbench.results.assessments import AdvisoryFile, Counts, Estimate, Listed
from compartbench.results.model import ProbeInfo, params_key
from compartbench.results.run import Run
from compartbench.study.defaults import DEFAULTS

UNCLASSIFIED = "unclassified"


@dataclass(frozen=True)
class Probed:
    """One mechanism's probes: for each CWE, the outcomes of the probes that cover it."""

    mechanism: str
    labels: Sequence[str]
    outcomes: Mapping[int, set[str]]


def _count(rows: Sequence[Advisory]) -> Counts:
    unmitigated = [row for row in rows if row.verdict == "none"]
    possible = len(rows) - len(unmitigated)
    return Counts(
        total=len(rows),
        fully=sum(row.verdict == "mitigated" for row in rows),
        certain=sum(row.verdict in ("mitigated", "partial") for row in rows),
        possible=possible,
        with_compartments=possible + sum(bool(row.crash_only) for row in unmitigated),
        crash_not_assessed=sum(
            row.crash_only is None and "dos" in row.threats for row in unmitigated
        ),
    )


def _grouped(members: Iterable[tuple[str, Advisory]]) -> dict[str, Counts]:
    """The largest group first."""
    groups = defaultdict(list)
    for group, row in members:
        groups[group].append(row)
    order = sorted(groups, key=lambda g: (g == UNCLASSIFIED, -len(groups[g]), len(g), g))
    return {group: _count(groups[group]) for group in order}


def _estimate(rows: Sequence[Advisory], probed: Probed) -> Estimate:
    # A probe that broke, or that cannot run here, is no evidence of containment.
    contained = {cwe for cwe, outcomes in probed.outcomes.items() if outcomes == {"contained"}}
    ever_contained = {cwe for cwe, outcomes in probed.outcomes.items() if "contained" in outcomes}
    present = {cwe for row in rows for cwe in row.cwes}
    decided = ever_contained | {cwe for cwe, seen in probed.outcomes.items() if "exposed" in seen}
    return Estimate(
        mechanism=probed.mechanism,
        labels=list(probed.labels),
        low=sum(bool(row.cwes) and row.cwes <= contained for row in rows),
        high=sum(bool(row.cwes & ever_contained) for row in rows),
        probed=sum(bool(row.cwes & decided) for row in rows),
        contained_cwes=sorted(contained & present),
        partly_contained_cwes=sorted((ever_contained - contained) & present),
    )


def probed_in(run: Run, labels: Callable[[str], Sequence[str]]) -> list[Probed]:
    outcomes: dict[str, dict[int, set[str]]] = {}
    results = run.probes()
    stopped_anyway = {
        (each.probe, params_key(each.params))
        for each in results
        if each.mechanism == DEFAULTS.baseline and each.outcome == "contained"
    }
    for result in results:
        by_cwe = outcomes.setdefault(result.mechanism, {})
        is_contained = result.outcome == "contained"
        if is_contained and (result.probe, params_key(result.params)) in stopped_anyway:
            continue
        for cwe in run.manifest.probes.get(result.probe, ProbeInfo()).cwe:
            by_cwe.setdefault(cwe, set()).add(result.outcome)
    if not outcomes:
        raise InputError(f"{run.folder} holds no probes. Run some with `compartbench probe --out`.")
    names = [each.name for each in run.manifest.mechanisms if each.name in outcomes]
    return [Probed(name, labels(name), outcomes[name]) for name in names]


def _listed(row: Advisory) -> Listed:
    in_order = {"threats": sorted(row.threats), "cwes": sorted(row.cwes)}
    return Listed.model_validate(vars(row) | in_order)


def assess(path: Path, probes: Sequence[Probed] = ()) -> AdvisoryFile:
    rows, excluded = advisories.read(path)
    covered = {cwe for probed in probes for cwe in probed.outcomes}
    return AdvisoryFile(
        file=str(path),
        **_count(rows).model_dump(),
        by_threat=_grouped((each, row) for row in rows for each in row.threats or [UNCLASSIFIED]),
        by_cwe=_grouped((str(each), row) for row in rows for each in row.cwes or [UNCLASSIFIED]),
        excluded=excluded,
        advisories=[_listed(row) for row in rows],
        estimates=[_estimate(rows, probed) for probed in probes],
        uncovered_cwes=sorted({c for row in rows for c in row.cwes} - covered) if probes else [],
    )
