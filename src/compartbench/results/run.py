"""A stored run, for reading."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from compartbench.results.folder import PROBES, read_lines, read_manifest, read_rounds
from compartbench.results.model import Manifest, ProbeResult, Round


@dataclass(frozen=True)
class Run:
    folder: Path
    manifest: Manifest

    def rounds(self) -> Iterator[Round]:
        """Read afresh on each call, so that a long run is never in memory as a whole."""
        return read_rounds(self.folder)

    def probes(self) -> list[ProbeResult]:
        return list(read_lines(self.folder / PROBES, ProbeResult))


def open_run(folder: Path) -> Run:
    return Run(folder, read_manifest(folder))
