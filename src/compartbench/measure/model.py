"""Cells, before and after they are made ready to measure."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from compartbench.confine.wall import Wall
from compartbench.experiments.model import Experiment
from compartbench.experiments.params import Params
from compartbench.results.isolation import LibraryUse
from compartbench.results.model import (
    CellKey,
    Difference,
    PlannedCell,
    Record,
    params_key,
)

State = TypeVar("State")


@dataclass(frozen=True, eq=False)
class WantedCell:
    """One experiment, with one value for each parameter, inside one wall."""

    experiment: Experiment
    params: Params
    wall: Wall
    most_rounds: int | None = None
    # Given beforehand only to a run that is resumed, which keeps its calibration.
    iterations: int | None = None
    checksum: int | None = None
    metered: bool = True
    # Why the study does not want it on this target.
    unwanted: str | None = None

    @property
    def key(self) -> CellKey:
        return CellKey(self.experiment.name, params_key(self.params), self.wall.name)

    @property
    def label(self) -> str:
        return f"{self.experiment.label(self.params)} under {self.wall.name}"

    def record(self, **fields: Any) -> Record:
        return Record(
            experiment=self.experiment.name, params=self.params, mechanism=self.wall.name, **fields
        )

    def ready(self, state: State, **changes: Any) -> "ReadyCell[State]":
        fields = {**vars(self), "verified": self.wall.verified, "state": state}
        return ReadyCell(**fields | changes)


@dataclass(frozen=True, eq=False, kw_only=True)
class ReadyCell(WantedCell, Generic[State]):
    # False also where the wall is proven, but nothing shows that the program was built for it.
    verified: bool
    # What else its kind needs in every round.
    state: State
    takes_turns: bool = False
    # For work that takes long to fill the caches again after the others' turns.
    long_turns: bool = False
    # Why it cannot take turns, such as that two copies would write one file.
    must_run_apart: str | None = None
    # Whether it did what the baseline did. None where nothing compared the two.
    same_work: bool | None = None
    differences: Sequence[Difference] = ()
    libraries: Sequence[LibraryUse] = ()
    # Why `same_work` is None.
    not_compared: str = ""
    other_surroundings: Sequence[str] = ()
    # Whether some of its CPU time is never reported to us.
    hides_cpu: bool = False

    def planned(self) -> PlannedCell:
        return PlannedCell(
            experiment=self.experiment.name,
            params=self.params,
            mechanism=self.wall.name,
            iterations=self.iterations,
            checksum=self.checksum,
            schedule="turns" if self.takes_turns else "apart",
            long_turns=self.long_turns,
            apart_because=self.must_run_apart or "",
            same_work=self.same_work,
            differences=list(self.differences),
            libraries=list(self.libraries),
            not_compared=self.not_compared,
            other_surroundings=list(self.other_surroundings),
        )


AnyCell = ReadyCell[Any]
Wanted = TypeVar("Wanted", bound=WantedCell)


def by_point(cells: Iterable[Wanted]) -> list[list[Wanted]]:
    """The groups of cells that are compared with each other."""
    groups: dict[tuple[str, str], list[Wanted]] = {}
    for cell in cells:
        groups.setdefault(cell.key.point, []).append(cell)
    return list(groups.values())
