"""`--measure energy[=SENSOR[:PERIOD]]`: power at rest before each trial, and during its work."""

import re
from dataclasses import replace
from typing import Self

from compartbench.errors import InputError, unknown
from compartbench.measure.instruments._watching import Watcher, mark
from compartbench.measure.model import AnyCell
from compartbench.results.model import Fact, MetricInfo, Record
from compartbench.sensors.energy import METRICS, SENSOR_FACT, add_energy
from compartbench.sensors.power import FEWEST_PERIODS, PowerLog
from compartbench.sensors.sysfs import ASSUMED_PERIOD, EnergySensor, read_sysfs
from compartbench.targets.trial import Trial, TrialResult, Watch
from compartbench.units import parse_seconds

METER = "meter"
_WITH_PERIOD = re.compile(r"(.*):([\d.]+ ?[a-zµ]+)")


class Energy(Watcher):
    sensor: EnergySensor | None = None
    _clock_ahead: int | None = None

    def _choose(self, name: str) -> EnergySensor | None:
        if name == METER:
            return EnergySensor(METER, {}, False, ASSUMED_PERIOD)
        sysfs = read_sysfs(self.target.workspace)
        found = sysfs.energy_sensors()
        if not found:
            why = "only root may read RAPL" if sysfs.hides_rapl() else "the target has no sensor"
            advice = "For an external meter, use --measure energy=meter."
            self.warn("sensor-absent", f"Energy is absent: {why}. {advice}")
            return None
        if name and name not in found:
            raise InputError(f"--measure energy: {unknown('sensor', name, [*found, METER])}")
        if not name and "rapl" not in found and len(found) > 1:
            raise InputError(f"--measure energy=SENSOR: choose one of {', '.join(found)}")
        return found.get(name or "rapl") or next(iter(found.values()))

    @property
    def has_sensor(self) -> bool:
        return self.sensor is not None

    def __enter__(self) -> Self:
        setting = self.setting.strip().lower()
        given = _WITH_PERIOD.fullmatch(setting)
        try:
            period = parse_seconds(given[2]) if given else None
        except ValueError as error:
            raise InputError(f"--measure energy: {error}") from None
        if period is not None and not 0.001 <= period <= 60:
            raise InputError("--measure energy: a meter's period lies between 1ms and 60s")
        sensor = self._choose(given[1] if given else setting)
        if not sensor:
            return self
        self.sensor = replace(sensor, period=period or sensor.period)
        # Calibration is rough, and a span that falls short is wasted.
        self.least_sample_time = 2 * FEWEST_PERIODS * self.sensor.period
        if sensor.files:
            command = f"cat {' '.join(sensor.files)}"
            self.facts.append(Fact(name=SENSOR_FACT, value=sensor.name, command=command))
        else:
            self._clock_ahead = self.clock_ahead()
            advice = "Add its log with: compartbench energy RUN LOG.csv --out NEW"
            self.warn("meter-log-wanted", f"The run is marked for a power meter. {advice}")
        return self

    def metrics(self) -> dict[str, MetricInfo]:
        return METRICS if self.sensor and self.sensor.files else {}

    def wrap(self, cell: AnyCell, trial: Trial) -> Trial:
        if not self.sensor:
            return trial
        rest = 1.2 * FEWEST_PERIODS * self.sensor.period
        interval = self.sensor.period if self.sensor.files else rest
        return self.watching(cell, trial, Watch(list(self.sensor.files), interval, rest))

    def read(self, cell: AnyCell, result: TrialResult, record: Record) -> None:
        if not self.sensor:
            return
        mark(cell, result, record)
        if self._clock_ahead is not None:
            record.markers["clock_ahead"] = self._clock_ahead
            return
        rows, logs = list(self.rows(cell, result)), []
        for file, limit in self.sensor.files.items():
            times = [at / 1e9 for at, numbers in rows if file in numbers]
            values = [numbers[file] / 1e6 for _, numbers in rows if file in numbers]
            wraps_at = limit / 1e6 if limit else None
            logs.append(
                PowerLog(times, values, self.sensor.is_counter, wraps_at, self.sensor.period)
            )
        add_energy(record, logs)


INSTRUMENT = Energy
