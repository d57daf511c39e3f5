"""What an assessment's folder holds, and the JSON that `advisories` and `port-effort` print."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from pydantic import PositiveInt, computed_field

from compartbench.results.cwe_groups import group_of
from compartbench.results.folder import RunWriter, read_lines
from compartbench.results.model import Manifest, Stored
from compartbench.version import __version__

ADVISORIES = "advisories.jsonl"
PORT_EFFORT = "port-effort.jsonl"
PARTS = ("source", "tests", "build", "documents")


class Excluded(Stored):
    id: str
    line: int
    reason: str


class Counts(Stored):
    """From `fully` to `with_compartments`, each count includes the one before it."""

    total: PositiveInt
    fully: int
    certain: int
    possible: int
    with_compartments: int
    # Unmitigated denials of service, for which nobody has said whether they are only a crash.
    crash_not_assessed: int


class Estimate(Stored):
    """The advisories that a mechanism may contain, going by the probes of their CWEs."""

    mechanism: str
    labels: list[str]
    # Every probe of every CWE of the advisory was contained; at least one probe was.
    low: int
    high: int
    # At least one of the advisory's CWEs was probed under this mechanism.
    probed: int
    contained_cwes: list[int]
    partly_contained_cwes: list[int]


class Listed(Stored):
    """One advisory that counts. Its date and severity are the table's own text."""

    id: str
    date: str
    severity: str
    threats: list[str]
    cwes: list[int]
    verdict: str
    crash_only: bool | None


class CweGroup(Counts):
    """Here an advisory counts once for each of its CWEs that the group holds."""

    cwes: list[int]
    # Of all the CWEs that were assigned.
    share: float


class AdvisoryFile(Counts):
    file: str
    by_threat: dict[str, Counts]
    by_cwe: dict[str, Counts]
    excluded: list[Excluded]
    estimates: list[Estimate]
    uncovered_cwes: list[int]
    advisories: list[Listed] = []

    @computed_field  # type: ignore[prop-decorator]
    @property
    def cwe_groups(self) -> dict[str, CweGroup]:
        """The largest first."""
        by_cwe = {int(cwe): counts for cwe, counts in self.by_cwe.items() if cwe.isdecimal()}
        assigned, groups = sum(counts.total for counts in by_cwe.values()), {}
        for name in dict.fromkeys(map(group_of, by_cwe)):
            cwes = sorted(cwe for cwe in by_cwe if group_of(cwe) == name)
            sums = {
                key: sum(getattr(by_cwe[cwe], key) for cwe in cwes) for key in Counts.model_fields
            }
            groups[name] = CweGroup(**sums, cwes=cwes, share=sums["total"] / assigned)
        return dict(sorted(groups.items(), key=lambda group: -group[1].total))


class Effort(Stored):
    """Lines of code, without comments and blank lines. The totals are those of the port."""

    lines_changed: int
    lines_total: int
    files_changed: int
    files_total: int
    added: int
    removed: int
    modified: int


class Port(Stored):
    repository: str
    range: str
    base: str
    port: str
    cloc: str
    source: Effort
    tests: Effort
    # Changed files in no language that cloc knows.
    not_counted: list[str]
    # Build files; and prose and data. Early folders count both as source or as tests.
    build: Effort | None = None
    documents: Effort | None = None

    @property
    def parts(self) -> dict[str, Effort]:
        named = {name: getattr(self, name) for name in PARTS}
        return {name: effort for name, effort in named.items() if effort}


def advisories_in(folder: Path) -> list[AdvisoryFile]:
    return list(read_lines(folder / ADVISORIES, AdvisoryFile))


def ports_in(folder: Path) -> list[Port]:
    return list(read_lines(folder / PORT_EFFORT, Port))


def store(out: Path, name: str, entries: Sequence[Stored]) -> None:
    with RunWriter(out) as writer:
        for entry in entries:
            writer.append(name, entry)
        writer.write_manifest(
            Manifest(
                created=datetime.now(UTC).isoformat(timespec="seconds"),
                provenance="assessed",
                versions={"compartbench": __version__},
                mechanisms=[],
            )
        )
