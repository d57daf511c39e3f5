"""`--measure governor[=NAME,...]`: every cell under each CPU governor, which is then restored."""

import shlex
from dataclasses import replace
from typing import Self

from compartbench.errors import InputError, MeasurementError, unknown
from compartbench.experiments.params import Value
from compartbench.measure.instruments._watching import Watcher
from compartbench.measure.model import AnyCell
from compartbench.sensors.sysfs import Sysfs, read_sysfs
from compartbench.targets.trial import Trial, Watch

USUAL = ("powersave", "ondemand", "schedutil", "performance")
# A governor needs a few of its own sampling periods to choose a frequency.
SETTLING_SECONDS = 0.05


def _write(value: str, path: str) -> str:
    return f"printf %s {shlex.quote(value)} >{shlex.quote(path)}"


def _restoring(sysfs: Sysfs) -> str:
    lines = []
    for file in sysfs.governors():
        lines.append(_write(sysfs.contents[file], sysfs.path(file)))
        if (speed := sysfs.beside(file, "scaling_setspeed")).isdigit():
            lines.append(_write(speed, sysfs.path(file.replace("_governor", "_setspeed"))))
    return "\n".join(lines) + "\n"


class Governor(Watcher):
    def _wanted(self, sysfs: Sysfs) -> list[str]:
        offers = [sysfs.beside(f, "scaling_available_governors").split() for f in sysfs.governors()]
        offered = [name for name in offers[0] if all(name in offer for offer in offers)]
        wanted = list(dict.fromkeys(self.setting.lower().replace(",", " ").split()))
        if strange := [name for name in wanted if name not in offered]:
            raise InputError(f"--measure governor: {unknown('governor', strange[0], offered)}")
        return wanted or [name for name in USUAL if name in offered] or offered

    def __enter__(self) -> Self:
        workspace = self.target.workspace
        if not workspace.target.restores_settings:
            raise InputError("--measure governor: it could not be restored on a cluster's nodes")
        sysfs = read_sysfs(workspace)
        self._files = [sysfs.path(file) for file in sysfs.governors()]
        self._names = self._wanted(sysfs) if self._files else []
        if not self._names:
            self.warn("sensor-absent", "Governors are absent: the target has no cpufreq.")
            return self
        # The target runs this as it removes the workspace, so also when we are killed or cut off.
        workspace.upload({"undo/governor": _restoring(sysfs).encode()})
        for name in self._names:
            steps = [
                f'{_write(name, path)} && [ "$(cat {shlex.quote(path)})" = {shlex.quote(name)} ]'
                for path in self._files
            ]
            if step := workspace.run_scripts([" && ".join(steps)])[0].failed_step:
                raise MeasurementError(
                    f"cannot set the governor '{name}', which needs root: {step.complaint}"
                )
        workspace.run_scripts(["sh undo/governor"])
        return self

    @property
    def has_sensor(self) -> bool:
        return bool(self._names)

    def factors(self) -> dict[str, list[Value]]:
        return {"governor": list(self._names)} if self._names else {}

    def wrap(self, cell: AnyCell, trial: Trial) -> Trial:
        if not self._names:
            return trial
        settled = self.watching(cell, trial, Watch(interval=3600, rest=SETTLING_SECONDS))
        return replace(settled, switches=[str(cell.params["governor"]), *self._files])


INSTRUMENT = Governor
