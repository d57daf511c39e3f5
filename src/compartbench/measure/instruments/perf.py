"""`--measure perf[=EVENT,...]`: event counts of the whole process tree, from `perf stat`."""

import re
import shlex
from dataclasses import replace
from typing import Self

from compartbench.errors import InputError
from compartbench.measure.instruments._counting import Counting
from compartbench.measure.model import AnyCell
from compartbench.targets.trial import Step, TrialResult

USUAL = ("instructions", "cycles", "cache-misses", "branch-misses")
_EVENT = re.compile(r"[A-Za-z][\w.-]{0,60}(:[ukh]+)?")


def _stat(events: list[str]) -> list[str]:
    return ["env", "LC_ALL=C", "perf", "stat", "-x;", "-e", ",".join(events), "--"]


def counts_in(output: str, events: list[str]) -> dict[str, float]:
    """Reads perf's lines of COUNT;UNIT;EVENT;... An event that was not counted is left out."""
    counts: dict[str, float] = {}
    for found in re.finditer(r"^(\d+(?:\.\d+)?);(\w*);([^;\n]+);\d+;", output, re.MULTILINE):
        # Perf adds :u where it may count user code only, and cpu_core/.../ for each kind of core.
        name = re.sub(r"^\w+/|/\w*$", "", found[3])
        event = name if name in events else name.removesuffix(":u")
        if event in events:
            scale = 1e6 if found[2] == "msec" else 1
            counts[event] = counts.get(event, 0) + float(found[1]) * scale
    return counts


class Perf(Counting):
    repeats = 3

    def __enter__(self) -> Self:
        wanted = list(dict.fromkeys(self.setting.replace(",", " ").split())) or list(USUAL)
        if strange := [event for event in wanted if not _EVENT.fullmatch(event)]:
            raise InputError(
                f"--measure perf: '{strange[0][:80]}' is no name of an event; see perf list"
            )
        scripts = [shlex.join([*_stat([event]), "true"]) for event in wanted]
        found, *results = self.target.workspace.run_scripts(["command -v perf", *scripts])
        self._events: list[str] = []
        if found.failed_step:
            self.warn("sensor-absent", "Counters are absent: the target has no perf.")
            return super().__enter__()
        for event, result in zip(wanted, results, strict=True):
            complaint = result.steps[0].stderr
            if "event syntax error" in complaint:
                raise InputError(f"--measure perf: unknown event '{event}'; see perf list")
            if counts_in(complaint, [event]):
                self._events.append(event)
                if ":u;" in complaint and ":" not in event:
                    self.warn("perf-user-only", f"perf may count {event} in user code only.")
            else:
                why = "perf may not count it; see kernel.perf_event_paranoid"
                why = why if result.failed_step else "the target has no such counter"
                self.warn("sensor-absent", f"The count of {event} is absent: {why}.")
        return super().__enter__()

    def counted(self, cell: AnyCell, step: Step) -> list[Step]:
        return [replace(step, argv=[*_stat(self._events), *step.argv])] if self._events else []

    def counts(self, result: TrialResult) -> dict[str, float]:
        counts = counts_in(result.steps[0].stderr, self._events)
        if missing := [event for event in self._events if event not in counts]:
            raise ValueError(f"perf gave no count of {missing[0]}")
        # A server runs as an ordinary user, who may count less than we were able to.
        is_told = any(each.code == "perf-user-only" for each in self.cautions)
        if not is_told and ":u;" in result.steps[0].stderr:
            return {e if ":" in e else f"{e} in user code": n for e, n in counts.items()}
        return counts


INSTRUMENT = Perf
