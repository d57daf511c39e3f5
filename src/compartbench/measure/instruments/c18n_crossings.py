"""Counts calls between compartments, with the counter of CheriBSD's linker or of its model."""

import shlex
from collections.abc import Sequence
from dataclasses import replace

from compartbench.measure.instruments._counting import Counting
from compartbench.measure.instruments._passes import Counts, Passes, WindowPasses
from compartbench.measure.kinds import ShortLoad
from compartbench.measure.model import AnyCell
from compartbench.targets.trial import Mode, Step, TrialResult

_SWITCHES = 6  # the field of the statistics file, in units of 64 bits
# Some linkers keep only this much of the count.
_WRAP = 1 << 32


def _switches(text: str) -> int:
    fields = text.split()
    if len(fields) <= _SWITCHES:
        raise ValueError("this release's linker has no counter of transitions")
    return int(fields[_SWITCHES])


def _between(begin: str, end: str) -> Counts:
    # A call and its return are two switches. A tail call has no return, so this is an estimate.
    return {"crossings": (_switches(end) - _switches(begin)) % _WRAP / 2}


def _printing(path: str) -> list[str]:
    return ["od", "-An", "-vtu8", path]


class Crossings(Counting):
    def iterations(self, cell: AnyCell) -> int:
        # The count is the same in every run, and a long one could wrap.
        return 8

    def _variables(self, step: Step) -> tuple[dict[str, str], str] | None:
        """What turns the counter on, and the file that holds it."""
        if "COMPARTBENCH_POLICY" in step.environment:
            return {"COMPARTBENCH_SWITCHES": self.file}, self.file
        for name in step.environment:
            if (prefix := name.removesuffix("COMPARTMENT_ENABLE")) == name:
                continue
            # Each program that starts wipes the file, so a command, with its children, gets none.
            unasked = self.file if step.mode is Mode.START else None
            if path := step.environment.get(f"{prefix}COMPARTMENT_STATS", unasked):
                names = (f"{prefix}COMPARTMENT_{each}" for each in ("STATS", "SWITCH_COUNT"))
                return dict(zip(names, (path, "1"), strict=True)), path
        return None

    def counted(self, cell: AnyCell, step: Step) -> list[Step]:
        if not (found := self._variables(step)):
            return []
        variables, path = found
        return [replace(step, environment={**step.environment, **variables}), Step(_printing(path))]

    def counts(self, result: TrialResult) -> Counts:
        return {"crossings": _switches(result.stdout) / 2}

    def server_passes(self, cell: AnyCell, loads: Sequence[ShortLoad]) -> Passes:
        return WindowPasses(self, cell, loads, shlex.join(_printing(self.file)), _between)


INSTRUMENT = Crossings
