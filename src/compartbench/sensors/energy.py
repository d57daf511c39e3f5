"""Adds energy to records: as they are measured, or afterwards from a meter's log."""

from collections.abc import Sequence
from pathlib import Path

from compartbench.errors import InputError
from compartbench.results.folder import PROBES, SAMPLES, RunWriter
from compartbench.results.model import Caution, Fact, MetricInfo, Record
from compartbench.results.run import Run
from compartbench.sensors.meter import read_meter_log
from compartbench.sensors.power import NoFigureError, PowerLog, energy_figures
from compartbench.sensors.stamps import StampError, readings_of
from compartbench.units import parse_seconds

SENSOR_FACT = "Energy sensor"
METRICS = {
    "energy": MetricInfo(
        unit="J", description="one iteration, or one run of what has none, with idle subtracted"
    ),
    "load_power": MetricInfo(unit="W", description="the mean while the work ran"),
    "idle_power": MetricInfo(unit="W", description="the mean in the rest before it"),
}
_REMEDIES = {
    "span-too-short": " Give the meter's period, as in --measure energy=meter:2s, or more work."
}


def _seconds_at(record: Record, marker: str) -> float:
    """Unix time on the controller's clock, which a meter's logger is likely to share."""
    return (record.markers[marker] - record.markers.get("clock_ahead", 0)) / 1e9


def add_energy(record: Record, logs: Sequence[PowerLog]) -> str | None:
    """Gives the record its figures, or else a warning, whose cause is returned."""
    rest, launch, start, stop = (
        _seconds_at(record, m) for m in ("rest", "launch", "start", "stop")
    )
    try:
        record.values |= energy_figures(logs, (rest, launch), (start, stop), record.iterations or 1)
    except NoFigureError as error:
        message = f"no energy, because {error}."
        record.warnings.append(
            Caution(code=error.code, message=message + _REMEDIES.get(error.code, ""))
        )
        return str(error)
    return None


def _alignment(began: str | None, ahead: str, near: float) -> tuple[float | None, float]:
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


def add_meter_log(
    run: Run, log: Path, folder: Path, began: str | None, ahead: str
) -> tuple[int, int]:
    """Copies a run, with energy. Returns how many samples got a figure, and how many there are."""
    manifest = run.manifest.model_copy(deep=True)
    spans = []
    for record in (record for each in run.rounds() for record in each.records):
        if "energy" in record.values:
            raise InputError(f"{run.folder} has energy already")
        if {"rest", "launch", "start", "stop", "clock_ahead"} <= record.markers.keys():
            spans.append((_seconds_at(record, "rest"), _seconds_at(record, "stop")))
    if not spans:
        raise InputError(
            f"{run.folder} has no markers for a meter: run with --measure energy=meter"
        )
    whole = (min(spans)[0], max(spans)[1])
    readings = read_meter_log(log, whole, *_alignment(began, ahead, whole[0]))

    def metered(records: Sequence[Record]) -> list[str | None]:
        return [
            add_energy(record, [readings]) for record in records if "clock_ahead" in record.markers
        ]

    causes = [cause for each in run.rounds() for cause in metered(each.records)]
    if all(causes):
        raise InputError(f"{log} gives no sample its energy: {causes[0]}")
    for experiment in manifest.experiments.values():
        experiment.metrics |= METRICS
    manifest.warnings = [each for each in manifest.warnings if each.code != "meter-log-wanted"]
    manifest.facts.append(Fact(name=SENSOR_FACT, value=log.name, command="compartbench energy"))
    with RunWriter(folder) as writer:
        for each in run.rounds():
            metered(each.records)
            writer.append(SAMPLES, each)
        for probe in run.probes():
            writer.append(PROBES, probe)
        writer.write_manifest(manifest)
    return causes.count(None), len(causes)
