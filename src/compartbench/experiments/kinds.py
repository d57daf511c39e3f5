"""The kinds of experiment, as far as reading and planning go. measure/kinds/ runs them."""

from pathlib import Path
from typing import Self

from compartbench.definitions import validate
from compartbench.errors import InputError, unknown
from compartbench.experiments.model import EXPERIMENTS, Experiment, read_workload
from compartbench.experiments.params import ITERATIONS, TRIALS, Parameter, Params
from compartbench.experiments.server import ServerExperiment
from compartbench.experiments.service import ServiceExperiment

USUAL_REPLICAS = 20
MOST_REPLICAS = 100_000


class LoopExperiment(Experiment):
    @property
    def parameters(self) -> dict[str, Parameter]:
        return {"iterations": ITERATIONS, "trials": TRIALS, **self.params}

    def rough_seconds(self, params: Params, sample_time: float, quick: bool) -> float:
        one = self.estimate.iteration + self.estimate.moving(params)
        timed = max(one * int(params.get("iterations", 0)) or sample_time, one)
        trials = self.trials_for(params)
        return timed * trials if trials else timed + max(timed / 8, one)


class CommandExperiment(Experiment):
    def completed(self, path: Path) -> Self:
        """The user brings the program."""
        return self


def replica_count(params: Params) -> int:
    fills_memory = "memory" in params or "in_use" in params
    return int(params.get("count", MOST_REPLICAS if fills_memory else USUAL_REPLICAS))


class CapacityExperiment(Experiment):
    def rough_seconds(self, params: Params, sample_time: float, quick: bool) -> float:
        each = max(self.estimate.iteration, int(params.get("pace", 0)) / 1e9)
        return min(replica_count(params), 10_000) * each + int(params.get("hold", 0)) / 1e9


_MODELS: dict[str, type[Experiment]] = {
    "loop": LoopExperiment,
    "once": Experiment,
    "command": CommandExperiment,
    "capacity": CapacityExperiment,
    "server": ServerExperiment,
    "service": ServiceExperiment,
}


def load_experiment(reference: str) -> Experiment:
    path = EXPERIMENTS.find(reference)
    table = read_workload(path)
    kind = table["kind"] = str(table.get("kind", "loop")).lower()
    if kind not in _MODELS:
        raise InputError(f"{path}: kind: {unknown('kind', kind, _MODELS)}")
    return validate(_MODELS[kind], table, path).completed(path)
