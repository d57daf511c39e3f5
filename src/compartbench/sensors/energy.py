"""Adds energy to records: as they are measured, or afterwards from a meter's log."""

from collections.abc import Sequence
from pathlib import Path

from compartbench.errors import InputError
from compartbench.results.model import Caution, Fact, MetricInfo, Record
from compartbench.results.run import Run
from compartbench.sensors.joining import alignment, records_of, write_copy
from compartbench.sensors.logs import Span
from compartbench.sensors.meter import read_meter_log
from compartbench.sensors.power import NoFigureError, PowerLog, energy_figures, total_readings

SENSOR_FACT = "Energy sensor"
METRICS = {
    "energy": MetricInfo(
        unit="J", description="one iteration, or one run of what has none, with idle subtracted"
    ),
    "load_power": MetricInfo(unit="W", description="the mean while the work ran"),
    "idle_power": MetricInfo(unit="W", description="the mean in the rest before it"),
    "operation_energy": MetricInfo(
        unit="J", description="the power above idle, for the time of one operation"
    ),
}
# The metric in which an experiment times the one operation that its loop is about.
OPERATION_TIME = "operation_time"
_MARKERS = {"rest", "launch", "start", "stop", "clock_ahead"}
_REMEDIES = {
    "span-too-short": " Give the meter's period, as in --measure energy=meter:2s, or more work."
}


def _seconds_at(record: Record, marker: str) -> float:
    """Unix time on the controller's clock, which a meter's logger is likely to share."""
    return (record.markers[marker] - record.markers.get("clock_ahead", 0)) / 1e9


def _rest_of(record: Record) -> Span:
    """Before the launch, unless the program itself rested for longer."""
    pairs = [("rest", "launch"), ("idle", "start")]
    spans = [
        (_seconds_at(record, a), _seconds_at(record, b)) for a, b in pairs if a in record.markers
    ]
    return max(spans, key=lambda span: span[1] - span[0])


def add_energy(record: Record, logs: Sequence[PowerLog]) -> str | None:
    """Gives the record its figures, or else a warning, whose cause is returned."""
    rest, start, stop = _rest_of(record), _seconds_at(record, "start"), _seconds_at(record, "stop")
    warm = _seconds_at(record, "warm") if "warm" in record.markers else None
    try:
        figures = energy_figures(logs, rest, (start, stop), record.iterations or 1, warm)
    except NoFigureError as error:
        message = f"no energy, because {error}."
        record.warnings.append(
            Caution(code=error.code, message=message + _REMEDIES.get(error.code, ""))
        )
        return str(error)
    record.values |= figures
    if OPERATION_TIME in record.values:
        watts = figures["load_power"] - figures["idle_power"]
        record.values["operation_energy"] = watts * record.values[OPERATION_TIME] / 1e9
    # Only a program with phases of its own holds its power steady enough for single readings.
    if warm is not None:
        for name, span in (("idle_power", rest), ("load_power", (warm, stop))):
            read = total_readings(logs, *span)
            record.readings += [{"time": (at - start) * 1e9, name: watts} for at, watts in read]
    return None


def add_meter_log(
    run: Run, log: Path, folder: Path, began: str | None, ahead: str
) -> tuple[int, int]:
    """Copies a run, with energy. Returns how many samples got a figure, and how many there are."""
    manifest = run.manifest.model_copy(deep=True)
    spans = []
    for record in records_of(run):
        if "energy" in record.values:
            raise InputError(f"{run.folder} has energy already")
        if record.markers.keys() >= _MARKERS:
            spans.append((_seconds_at(record, "rest"), _seconds_at(record, "stop")))
    if not spans:
        raise InputError(
            f"{run.folder} has no markers for a meter: run with --measure energy=meter"
        )
    whole = (min(spans)[0], max(spans)[1])
    readings = [read_meter_log(log, whole, *alignment(began, ahead, whole[0]))]

    def meter(record: Record) -> str | None:
        return add_energy(record, readings) if record.markers.keys() >= _MARKERS else None

    causes = [meter(record) for record in records_of(run) if record.markers.keys() >= _MARKERS]
    if all(causes):
        raise InputError(f"{log} gives no sample its energy: {causes[0]}")
    for experiment in manifest.experiments.values():
        experiment.metrics |= METRICS
    manifest.warnings = [each for each in manifest.warnings if each.code != "meter-log-wanted"]
    manifest.facts.append(Fact(name=SENSOR_FACT, value=log.name, command="compartbench energy"))
    write_copy(run, manifest, folder, meter)
    return causes.count(None), len(causes)
