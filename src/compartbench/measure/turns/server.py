"""Servers stay up together, each on a port of its own, and get short bursts of load."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from statistics import fmean, harmonic_mean
from typing import cast

from compartbench.confine.launch import compose
from compartbench.experiments.server import ServerExperiment, load_times
from compartbench.measure.kinds import _server_setup as setup
from compartbench.measure.kinds._server_steps import PHASES, lasting, steps_of
from compartbench.measure.kinds.server import wanted_port
from compartbench.measure.model import AnyCell
from compartbench.measure.turns import Slices, Turns
from compartbench.results.model import Record
from compartbench.targets.opened import Slot
from compartbench.targets.trial import Mode, Trial, TrialResult

MOST_BURSTS = 40
FEWEST_BURSTS = 2
# For each connection in one burst. With fewer, opening the connections is much of the burst.
FEWEST_REPLIES = 50
# A burst's latencies hold the opening of its connections, so those are measured apart.
_TOTALS: dict[str, Callable[[list[float]], float]] = {
    "throughput": fmean,
    "bandwidth": fmean,
    "transfer_rate": fmean,
    "cpu_per_request": harmonic_mean,
}
_LOAD = list(PHASES).index("load")


def _one_burst(result: TrialResult, index: int, count: int) -> TrialResult:
    """As if the trial had run apart, with this burst as its load."""
    steps = result.steps
    return replace(result, steps=[*steps[:_LOAD], steps[_LOAD + index], *steps[_LOAD + count :]])


class ServerTurns(Turns):
    @property
    def _experiment(self) -> ServerExperiment:
        return cast(ServerExperiment, self.baseline.experiment)

    @property
    def _burst_time(self) -> int:
        return round(self._experiment.client.burst_time * 1e9)

    @property
    def _count(self) -> int:
        _, duration = load_times(self.baseline.params, self.kind.study.quick)
        return min(MOST_BURSTS, math.floor(duration / self._burst_time))

    @cached_property
    def _ports(self) -> dict[AnyCell, int]:
        ports: set[int] = set()
        while len(ports) < len(self.cells):
            ports.add(setup.claim_port(self.kind.target, self.baseline.state.control, None))
        return dict(zip(self.cells, ports, strict=True))

    @property
    def cores(self) -> Sequence[int]:
        return cast(list[int], self.baseline.state.client_cores)

    def obstacle(self, cell: AnyCell) -> str | None:
        if wanted_port(cell):
            return "its copies would fight over one port"
        return "its load is too short to cut into bursts" if self._count < FEWEST_BURSTS else None

    def _trial(self, cell: AnyCell, slot: Slot, values: dict[str, str], count: int) -> Trial:
        timeout = self.kind.study.timeout
        values = lasting(self._burst_time, burst=True) | {"scratch": slot.scratch} | values
        seated = replace(cell, state=replace(cell.state, values=cell.state.values | values))
        steps = list(steps_of(seated, slot, timeout).values())
        burst = replace(steps[_LOAD], step=replace(steps[_LOAD].step, mode=Mode.BURST))
        steps[_LOAD : _LOAD + 1] = [burst] * count
        load = sum(load_times(cell.params, self.kind.study.quick)) / 1e9
        return compose(steps, slot, cell.label, timeout + load)

    def pilot(self, slot: Slot) -> Trial:
        return self._trial(self.baseline, slot, {"warm_up": "0"}, 1)

    def drawback(self, pilot: TrialResult) -> str | None:
        replies = self.kind.judge(self.baseline, pilot).iterations or 0
        connections = self.baseline.params.get("connections", 1)
        if isinstance(connections, int) and replies < FEWEST_REPLIES * connections:
            return "a burst holds too few replies for each connection"
        return None

    def trial(self, cell: AnyCell, slot: Slot) -> Trial:
        return self._trial(cell, slot, {"port": str(self._ports[cell])}, self._count)

    def explain(self, cell: AnyCell, result: TrialResult) -> str:
        bursts = min(len(result.steps) - _LOAD, self._count)
        as_apart = _one_burst(result, bursts - 1, bursts) if bursts > 0 else result
        return self.kind.explain(cell, as_apart)

    def judge(self, cell: AnyCell, result: TrialResult) -> tuple[Record, Slices]:
        count = self._count
        bursts = [self.kind.judge(cell, _one_burst(result, i, count)) for i in range(count)]
        for burst in bursts:
            if burst.status != "ok":
                return burst, {}
        names = [name for name in _TOTALS if all(name in burst.values for burst in bursts)]
        slices = {name: [burst.values[name] for burst in bursts] for name in names}
        record = cell.record(
            values={name: _TOTALS[name](values) for name, values in slices.items()},
            proof=bursts[0].proof,
            iterations=sum(burst.iterations or 0 for burst in bursts),
        )
        return record, slices


TURNS = ServerTurns
