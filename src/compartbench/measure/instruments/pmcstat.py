"""Reads the processor's counters with FreeBSD's pmcstat: `--measure pmcstat[=EVENT,...]`."""

import re
from dataclasses import replace
from typing import Self

from compartbench.errors import InputError, MeasurementError
from compartbench.measure.instruments._counting import Counting
from compartbench.measure.model import AnyCell
from compartbench.targets.trial import Step, Trial, TrialResult

DEFAULT_EVENTS = "CPU_CYCLES,INST_RETIRED"


def add_up(text: str, events: list[str]) -> dict[str, float]:
    """Rows hold increments, in the order of the events, under headers that start with `#`.

    Where pmcstat prints through libxo, all rows share one line.
    """
    rows = [line.split() for line in text.splitlines() if line.strip() and "#" not in line]
    if not rows or any(len(row) % len(events) or not "".join(row).isdigit() for row in rows):
        raise ValueError(f"pmcstat printed no table of {len(events)} counts: {text[:80]!r}")
    counts = [int(word) for row in rows for word in row]
    return {event: sum(counts[column :: len(events)]) for column, event in enumerate(events)}


class Pmcstat(Counting):
    repeats = 3

    def __enter__(self) -> Self:
        self._events = list(
            dict.fromkeys(re.split(r"[,\s]+", self.setting.strip() or DEFAULT_EVENTS))
        )
        if not all(re.fullmatch(r"\w[\w.-]*", event) for event in self._events):
            raise InputError(
                "--measure pmcstat takes events, as in pmcstat=CPU_CYCLES,INST_RETIRED"
            )
        trial = self.with_folder(Trial(self._around(Step(["true"]))))
        (tried,) = self.target.workspace.run([trial])
        if step := tried.failed_step:
            raise MeasurementError(
                f"pmcstat cannot count here: {step.complaint}. It needs FreeBSD, after "
                "`kldload hwpmc` as root; `pmccontrol -L` lists the events."
            )
        return super().__enter__()

    def _around(self, step: Step) -> list[Step]:
        events = [word for event in self._events for word in ("-p", event)]
        # Only the program gets the mechanism's variables: pmcstat is a capability program too.
        variables = [f"{name}={value}" for name, value in step.environment.items()]
        argv = ["pmcstat", "-d", *events, "-o", self.file, "env", *variables, *step.argv]
        return [replace(step, argv=argv, environment={}), Step(["cat", self.file])]

    def counted(self, cell: AnyCell, step: Step) -> list[Step]:
        return self._around(step)

    def counts(self, result: TrialResult) -> dict[str, float]:
        return add_up(result.stdout, self._events)


INSTRUMENT = Pmcstat
