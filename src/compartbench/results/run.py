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
    # Set where this is one of several runs that were imported into the folder.
    part: str | None = None

    def rounds(self) -> Iterator[Round]:
        """Read afresh on each call, so that a long run is never in memory as a whole."""
        own = {mechanism.name for mechanism in self.manifest.mechanisms}
        for each in read_rounds(self.folder):
            if self.part is not None:
                each.records = [record for record in each.records if record.mechanism in own]
            if self.part is None or each.records:
                yield each

    def parts(self) -> list["Run"]:
        """Each run that the folder holds, with its own baseline. Nearly always there is one."""
        manifest, parts = self.manifest, list[Run]()
        names = dict.fromkeys(mechanism.part for mechanism in manifest.mechanisms)
        if len(names) < 2:
            return [self]
        for name in names:
            mechanisms = {each.name: each for each in manifest.mechanisms if each.part == name}
            own = {
                "mechanisms": list(mechanisms.values()),
                "cells": [cell for cell in manifest.cells if cell.mechanism in mechanisms],
                "warnings": [] if parts else manifest.warnings,
            }
            parts.append(Run(self.folder, manifest.model_copy(update=own), name))
        return parts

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
    distinct = {each.resolve(): each for each in folders}.values()
    return [part for folder in distinct for part in open_run(folder).parts()]


def short_names(runs: Sequence[Run]) -> list[str]:
    """The ends of the runs' paths, just long enough to tell them apart."""
    paths = [(*run.folder.resolve().parts, *filter(None, [run.part])) for run in runs]
    for length in range(1, max(map(len, paths), default=0) + 1):
        if len({parts[-length:] for parts in paths}) == len(set(paths)):
            return [str(Path(*parts[-length:])) for parts in paths]
    return []
