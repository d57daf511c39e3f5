"""A stored run, for reading."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from compartbench.errors import InputError
from compartbench.results.folder import PROBES, read_lines, read_manifest, read_rounds
from compartbench.results.model import Manifest, ProbeResult, Record, Round


@dataclass(frozen=True)
class Run:
    folder: Path
    manifest: Manifest

    def rounds(self) -> Iterator[Round]:
        """Read afresh on each call, so that a long run is never in memory as a whole."""
        return read_rounds(self.folder)

    def check_described(self, record: Record) -> None:
        known = any(record.mechanism == mechanism.name for mechanism in self.manifest.mechanisms)
        if not known or record.experiment not in self.manifest.experiments:
            what = f"{record.experiment} under {record.mechanism}"
            raise InputError(f"{self.folder}: the manifest does not describe {what}")

    def probes(self) -> list[ProbeResult]:
        return list(read_lines(self.folder / PROBES, ProbeResult))


def open_run(folder: Path) -> Run:
    return Run(folder, read_manifest(folder))


def open_runs(folders: Sequence[Path]) -> list[Run]:
    """A folder that is named twice is opened once."""
    return [open_run(folder) for folder in {each.resolve(): each for each in folders}.values()]


def short_names(runs: Sequence[Run]) -> list[str]:
    """The ends of the runs' paths, just long enough to tell them apart."""
    paths = [run.folder.resolve().parts for run in runs]
    for length in range(1, max(map(len, paths), default=0) + 1):
        if len({parts[-length:] for parts in paths}) == len(set(paths)):
            return [str(Path(*parts[-length:])) for parts in paths]
    return []
