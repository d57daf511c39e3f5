"""Joins a run to the log of an outside sensor, in a copy of the run."""

from collections.abc import Callable, Iterator
from pathlib import Path

from compartbench.errors import InputError
from compartbench.results.folder import PROBES, SAMPLES, RunWriter
from compartbench.results.model import Manifest, Record
from compartbench.results.run import Run
from compartbench.results.surface import SURFACE, surfaces_in
from compartbench.sensors.stamps import StampError, readings_of
from compartbench.units import parse_seconds


def records_of(run: Run) -> Iterator[Record]:
    return (record for each in run.rounds() for record in each.records)


def alignment(began: str | None, ahead: str, near: float) -> tuple[float | None, float]:
    """The options --began and --ahead, in seconds."""
    try:
        seconds = parse_seconds(ahead.lstrip("+-")) * (-1 if ahead.startswith("-") else 1)
    except ValueError as error:
        raise InputError(f"--ahead: {error}") from None
    if began is None:
        return None, seconds
    try:
        ways = [way[0] for way in readings_of([began.strip()], near)]
    except StampError as error:
        raise InputError(f"--began: {error}") from None
    return min(ways, key=lambda moment: abs(moment - near)), seconds


def write_copy(
    run: Run, manifest: Manifest, folder: Path, change: Callable[[Record], object]
) -> None:
    with RunWriter(folder) as writer:
        for each in run.rounds():
            for record in each.records:
                change(record)
            writer.append(SAMPLES, each)
        for probe in run.probes():
            writer.append(PROBES, probe)
        for surface in surfaces_in(run.folder):
            writer.append(SURFACE, surface)
        writer.write_manifest(manifest)
