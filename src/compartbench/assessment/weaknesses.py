"""Reduces a user's tables of advisories to the counts that a table of errors takes."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from compartbench.assessment import advisories
from compartbench.definitions import validate
from compartbench.study.error_table import AdvisoryList


def _counted(path: Path, name: str) -> AdvisoryList:
    rows, _ = advisories.read(path)
    counts = Counter(row.cwes for row in rows if row.verdict != "none")
    groups = [{"cwe": sorted(cwes), "count": count} for cwes, count in counts.items()]
    table = {"name": name[-80:], "source": path.name, "total": len(rows), "within_reach": groups}
    return validate(AdvisoryList, table, path)


def advisory_lists(paths: Sequence[Path]) -> list[AdvisoryList]:
    """Each is named after its file, or after its path where two files have one name."""
    unique = list(dict.fromkeys(paths))
    stems = Counter(path.stem for path in unique)
    return [_counted(path, path.stem if stems[path.stem] == 1 else str(path)) for path in unique]
