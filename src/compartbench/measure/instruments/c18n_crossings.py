"""Counts calls between CheriBSD's compartments, with the linker's own counter."""

from dataclasses import replace

from compartbench.measure.instruments._counting import Counting
from compartbench.measure.model import AnyCell
from compartbench.targets.trial import Step, TrialResult

_STATISTICS = "COMPARTMENT_STATS"
_SWITCHES = 6  # the field of the statistics file, in units of 64 bits


class Crossings(Counting):
    def iterations(self, cell: AnyCell) -> int:
        # The count is exact, and some linkers keep only 32 bits of it.
        return 8

    def counted(self, cell: AnyCell, step: Step) -> list[Step]:
        for variable, path in step.environment.items():
            prefix = variable.removesuffix(_STATISTICS)
            if prefix != variable and f"{prefix}COMPARTMENT_ENABLE" in step.environment:
                counting = {**step.environment, f"{prefix}COMPARTMENT_SWITCH_COUNT": "1"}
                return [replace(step, environment=counting), Step(["od", "-An", "-vtu8", path])]
        return []

    def counts(self, result: TrialResult) -> dict[str, float]:
        fields = result.stdout.split()
        if len(fields) <= _SWITCHES:
            raise ValueError("this release's linker has no counter of transitions")
        # A call and its return are two switches.
        return {"crossings": int(fields[_SWITCHES]) / 2}


INSTRUMENT = Crossings
