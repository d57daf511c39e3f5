"""Finds a Linux target's sensors. Units and names are those of the kernel's sysfs ABI."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from compartbench.targets.workspace import Workspace

ROOT_VARIABLE = "COMPARTBENCH_SYSFS"
_FILES = {
    "class/powercap/*": "name energy_uj max_energy_range_uj",
    "class/hwmon/*": "name update_interval energy*_input power*_input power*_average temp*_input"
    " power*_average_interval",
    "class/thermal/*": "type temp cur_state trip_point_*_type trip_point_*_temp",
    "devices/system/cpu/cpufreq/policy*": "related_cpus scaling_cur_freq scaling_governor"
    " scaling_available_governors scaling_setspeed",
    "devices/system/cpu/cpu*/thermal_throttle": "core_throttle_count package_throttle_count",
}
_PROCESSOR = re.compile(r"cpu|soc|pkg|coretemp|k10temp|zenpower|core|cluster", re.IGNORECASE)
# RAPL advances every millisecond, so its period is how often we read it.
RAPL_PERIOD = 0.02
# For a chip that does not say how often it measures.
ASSUMED_PERIOD = 1.0


@dataclass(frozen=True)
class EnergySensor:
    name: str
    # Each file, with the count at which it wraps, where that is known. Their figures add up.
    files: Mapping[str, int | None]
    # Microjoules so far; otherwise microwatts now.
    is_counter: bool
    period: float


@dataclass(frozen=True)
class Sysfs:
    root: str
    # The first line of each file, by its path below the root. Empty where it cannot be read.
    contents: Mapping[str, str]

    def path(self, file: str) -> str:
        return f"{self.root}/{file}"

    def matching(self, pattern: str) -> list[str]:
        return sorted(file for file in self.contents if re.fullmatch(pattern, file))

    def beside(self, file: str, name: str) -> str:
        return self.contents.get(f"{file.rpartition('/')[0]}/{name}", "")

    def _numeric(self, pattern: str) -> list[str]:
        return [f for f in self.matching(pattern) if re.fullmatch(r"-?\d+", self.contents[f])]

    def _rapl(self) -> Iterator[EnergySensor]:
        """Packages and memory add up to `rapl`. Other zones lie inside those, or around them."""
        total: dict[str, int | None] = {}
        for file in self._numeric(r"class/powercap/[^/]+/energy_uj"):
            zone, name = file.split("/")[2], self.beside(file, "name")
            limit = self.beside(file, "max_energy_range_uj")
            files = {self.path(file): int(limit) if limit.isdigit() else None}
            # The same packages can appear again behind a second interface.
            if re.fullmatch(r"package-.*|dram", name) and "mmio" not in zone:
                total |= files
            yield EnergySensor(f"{zone}/{name}", files, True, RAPL_PERIOD)
        if total:
            yield EnergySensor("rapl", total, True, RAPL_PERIOD)

    def _hwmon(self) -> Iterator[EnergySensor]:
        for file in self._numeric(r"class/hwmon/[^/]+/(energy|power)\d+_(input|average)"):
            chip, channel = file.split("/")[2:]
            own_interval = self.beside(file, f"{channel}_interval")
            stated = own_interval or self.beside(file, "update_interval")
            period = max(int(stated) / 1000, RAPL_PERIOD) if stated.isdigit() else ASSUMED_PERIOD
            name = f"{chip}/{self.beside(file, 'name')}/{channel.removesuffix('_input')}"
            yield EnergySensor(name, {self.path(file): None}, "energy" in channel, period)

    def energy_sensors(self) -> dict[str, EnergySensor]:
        return {sensor.name.lower(): sensor for sensor in (*self._rapl(), *self._hwmon())}

    def hides_rapl(self) -> bool:
        """Kernels since 5.10 let only root read it."""
        return any(not self.contents[f] for f in self.matching(r"class/powercap/.*/energy_uj"))

    def thermometers(self) -> dict[str, str]:
        """The processor's, each with its name; or else all thermal zones. In millidegrees."""
        zones = {f: self.beside(f, "type") for f in self._numeric(r"class/thermal/[^/]+/temp")}
        chips = {f: self.beside(f, "name") for f in self._numeric(r"class/hwmon/.*/temp\d+_input")}
        return {f: name for f, name in (zones | chips).items() if _PROCESSOR.search(name)} or zones

    def passive_limit(self, thermometer: str) -> int | None:
        """The temperature from which the kernel slows the processor."""
        folder = re.escape(thermometer.rpartition("/")[0])
        limits = [
            int(self.contents[file])
            for file in self._numeric(rf"{folder}/trip_point_\d+_temp")
            if self.contents.get(file.removesuffix("temp") + "type") == "passive"
        ]
        # A trip point that is switched off reads as zero or below.
        return min((limit for limit in limits if limit > 0), default=None)

    def frequencies(self) -> dict[str, set[str]]:
        """Each file, in kilohertz, with the cores that it speaks for."""
        files = self._numeric(r".*/policy\d+/scaling_cur_freq")
        return {file: set(self.beside(file, "related_cpus").split()) for file in files}

    def throttle_counts(self) -> list[str]:
        return self._numeric(r".*/thermal_throttle/.*")

    def processor_coolers(self) -> list[str]:
        """A state above zero means that the processor is being slowed. Fans are not among them."""
        slowing = re.compile(r"cpufreq|processor|powerclamp", re.IGNORECASE)
        states = self._numeric(r"class/thermal/[^/]+/cur_state")
        return [file for file in states if slowing.search(self.beside(file, "type"))]

    def governors(self) -> list[str]:
        return [f for f in self.matching(r".*/policy\d+/scaling_governor") if self.contents[f]]


def read_sysfs(workspace: Workspace) -> Sysfs:
    root = os.environ.get(ROOT_VARIABLE) or "/sys"
    patterns = [f"{folder}/{name}" for folder, names in _FILES.items() for name in names.split()]
    script = (
        f"cd {shlex.quote(root)} && for file in {' '.join(patterns)}; do"
        ' [ -f "$file" ] || continue; line=; read -r line <"$file";'
        ' printf "%s\\t%s\\n" "$file" "$line"; done'
    )
    lines = workspace.run_scripts([script])[0].stdout.splitlines()
    return Sysfs(root, {file: text for file, _, text in (line.partition("\t") for line in lines)})
