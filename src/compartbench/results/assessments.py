"""What an assessment's folder holds, and the JSON that `advisories` and `port-effort` print."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from pydantic import PositiveInt

from compartbench.results.folder import RunWriter, read_lines
from compartbench.results.model import Manifest, Stored
from compartbench.version import __version__

ADVISORIES = "advisories.jsonl"
PORT_EFFORT = "port-effort.jsonl"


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


class AdvisoryFile(Counts):
    file: str
    by_threat: dict[str, Counts]
    by_cwe: dict[str, Counts]
    excluded: list[Excluded]
    estimates: list[Estimate]
    uncovered_cwes: list[int]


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
