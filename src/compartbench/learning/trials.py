"""Runs the command for `learn`: freely, and under a profile."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import cast

from compartbench.access.model import Access
from compartbench.access.outputs import outputs_in_place
from compartbench.building.builder import Builder
from compartbench.building.install import install
from compartbench.building.installed import Installed
from compartbench.confine.proving import prove
from compartbench.confine.wall import Wall
from compartbench.errors import MeasurementError
from compartbench.measure.kinds import kind_of
from compartbench.measure.kinds._user_program import UserKind
from compartbench.measure.model import ReadyCell, WantedCell
from compartbench.measure.same_work.checking import MOST_CALLS
from compartbench.measure.same_work.comparing import Baseline, WorkComparison
from compartbench.measure.same_work.observation import Observation, observe
from compartbench.measure.same_work.surroundings import Surroundings
from compartbench.mechanisms.model import UNCONFINED, Mechanism, stack_of
from compartbench.results.model import Difference
from compartbench.runner.preparing import final_profile
from compartbench.study.plan import Plan


@dataclass(frozen=True)
class Verification:
    access: Access
    # The stack under which it ran.
    wall: str
    differences: Sequence[Difference]


class Trials:
    def __init__(self, builder: Builder, plan: Plan, layers: Sequence[Mechanism]) -> None:
        """Of `layers`, those that cannot run here are left out."""
        self._builder, self._plan, self._layers = builder, plan, list(layers)
        self.left_out: dict[str, str] = {}
        outside = Wall(Installed(UNCONFINED, builder.target, plan.profile))
        self._kind, self._free_cell = self._fitted(plan, outside)

    def _fitted(self, plan: Plan, wall: Wall) -> tuple[UserKind, ReadyCell[str]]:
        point = plan.experiments[0]
        kind = cast(UserKind, kind_of(point.workload, plan.study, self._builder))
        fitted = kind.fit([WantedCell(point.workload, point.params, wall)])
        if reason := next(iter(fitted.skipped.values()), None):
            raise MeasurementError(f"{wall.name} cannot run this command: {reason}")
        return kind, fitted.ready[0]

    def run_freely(self) -> Observation:
        return observe(self._kind, self._free_cell)

    def _wall(self, plan: Plan) -> Wall | None:
        profile, builder = final_profile(self._builder, plan)[0], self._builder

        def raised(mechanisms: Sequence[Mechanism]) -> tuple[Sequence[Wall], dict[str, str]]:
            installed = install(builder, profile, mechanisms, plan.settings)
            walls = installed.then(lambda ready: prove(builder, ready, plan.study.timeout))
            return walls.ready, dict(walls.skipped)

        while self._layers:
            ready, skipped = raised([stack_of(self._layers)])
            if ready:
                return ready[0]
            # The layers that fail by themselves or, if only the stack does, its outermost.
            failing = raised(self._layers)[1] or {
                self._layers[0].name: next(iter(skipped.values()))
            }
            self.left_out |= failing
            self._layers = [layer for layer in self._layers if layer.name not in failing]
        return None

    def verify(self, access: Access, free_runs: Sequence[Observation]) -> Verification | None:
        """None if no mechanism runs here."""
        plan = replace(self._plan, study=self._plan.study.changed(access=access))
        with outputs_in_place(plan.profile):
            if not (wall := self._wall(plan)):
                return None
            kind, cell = self._fitted(plan, wall)
            expected = {path for run in free_runs for path in run.files}
            run = observe(kind, cell, expected=expected, most_calls=MOST_CALLS)
        baseline = Baseline(self._free_cell, free_runs, Surroundings(), plan.study.command)
        return Verification(
            access, wall.name, WorkComparison(baseline, cell, run, Surroundings()).differences
        )
