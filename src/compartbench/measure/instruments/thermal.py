"""`--measure thermal[=outside]`: temperature and frequency over time, and throttling."""

from collections.abc import Mapping, Sequence
from typing import Self

from compartbench.errors import InputError
from compartbench.measure.instruments._watching import Watcher, mark
from compartbench.measure.model import AnyCell
from compartbench.results.model import READING_INTERVAL, Caution, Fact, Record
from compartbench.sensors.sysfs import read_sysfs
from compartbench.sensors.thermometer import AHEAD, OUTSIDE
from compartbench.targets.trial import Trial, TrialResult, Watch


class Thermal(Watcher):
    def __enter__(self) -> Self:
        self._is_outside = self.setting.strip().lower() == OUTSIDE
        if self.setting and not self._is_outside:
            raise InputError(f"--measure thermal takes no value, or '{OUTSIDE}'")
        sysfs = read_sysfs(self.target.workspace)
        named = sysfs.thermometers()
        self._limits = {sysfs.path(file): sysfs.passive_limit(file) for file in named}
        self._frequencies = {sysfs.path(f): cores for f, cores in sysfs.frequencies().items()}
        self._counts = [sysfs.path(file) for file in sysfs.throttle_counts()]
        self._coolers = [sysfs.path(file) for file in sysfs.processor_coolers()]
        for what, files in (("Temperature", self._limits), ("Frequency", self._frequencies)):
            if not files:
                self.warn("sensor-absent", f"{what} is absent: the target has no sensor.")
        if named:
            names, command = ", ".join(sorted(set(named.values()))), f"cat {' '.join(self._limits)}"
            self.facts.append(Fact(name="Thermometers", value=names, command=command))
        self._ahead = self.clock_ahead() if self.has_sensor else None
        return self

    @property
    def has_sensor(self) -> bool:
        return self._is_outside or bool(self._limits)

    def _clocks_of(self, cell: AnyCell) -> list[str]:
        used = set(map(str, self.target.cores(cell.experiment.placement_for(cell.params))))
        return [file for file, cores in self._frequencies.items() if not used or used & cores]

    def wrap(self, cell: AnyCell, trial: Trial) -> Trial:
        files = [*self._limits, *self._clocks_of(cell), *self._counts, *self._coolers]
        return self.watching(cell, trial, Watch(files, READING_INTERVAL / 1e9)) if files else trial

    def _throttling(self, rows: Sequence[Mapping[str, int]]) -> str | None:
        if any(len({row[file] for row in rows if file in row}) > 1 for file in self._counts):
            return "its count of throttle events rose"
        if any(row.get(file) for row in rows for file in self._coolers):
            return "the kernel slowed it to cool it"
        for file, limit in self._limits.items():
            if limit and any(row.get(file, 0) >= limit for row in rows):
                return f"it reached {limit / 1000:g} °C, from which the kernel slows it"
        return None

    def read(self, cell: AnyCell, result: TrialResult, record: Record) -> None:
        if self._ahead is not None:
            record.markers[AHEAD] = self._ahead
        if self.has_sensor or cell in self._columns:
            mark(cell, result, record)
        if cell not in self._columns:
            return
        rows, clocks, due = list(self.rows(cell, result)), self._clocks_of(cell), 0.0
        for at, numbers in rows:
            # Another instrument may have the files read more often.
            if at < due:
                continue
            due = at + 0.9 * READING_INTERVAL
            reading = {"time": float(at - record.markers["start"])}
            if degrees := [numbers[file] for file in self._limits if file in numbers]:
                reading["temperature"] = max(degrees) / 1000
            if kilohertz := [numbers[file] for file in clocks if numbers.get(file)]:
                reading["frequency"] = max(kilohertz) * 1000.0
            record.readings.append(reading)
        if sign := self._throttling([numbers for _, numbers in rows]):
            message = f"the processor was throttled: {sign}."
            record.warnings.append(Caution(code="throttled", message=message))


INSTRUMENT = Thermal
