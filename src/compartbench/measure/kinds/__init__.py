"""Kinds of experiment. An experiment's `kind` names one of these modules, which has a `KIND`."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

from compartbench.definitions import validate
from compartbench.errors import InputError
from compartbench.experiments.model import EXPERIMENTS, Experiment, read_workload, with_programs
from compartbench.experiments.params import Params
from compartbench.plugins import module_in
from compartbench.results.model import Record
from compartbench.study.model import Study
from compartbench.study.site import Cell, Site
from compartbench.targets.trial import Trial, TrialResult


class Kind(ABC):
    """How an experiment becomes a trial, and its result a record."""

    model: type[Experiment] = Experiment
    # A foreign program gives no evidence itself, so a witness vouches for it in each round.
    is_foreign = False

    def complete(self, experiment: Experiment, path: Path) -> Experiment:
        """Fills in and checks what the file leaves open."""
        return with_programs(experiment, path)

    def grant(self, site: Site, experiment: Experiment) -> None:  # noqa: B027
        """Adds to `site.access` what the experiment cannot do without, before anything runs."""

    def prepare(self, site: Site, cells: Sequence[Cell]) -> None:  # noqa: B027
        """Runs once, after the roles are built. May set a cell's `skip` or `failure`."""

    @abstractmethod
    def trial(self, site: Site, cell: Cell) -> Trial:
        """Called once; the trial is then run in every round."""

    @abstractmethod
    def judge(self, site: Site, cell: Cell, result: TrialResult) -> Record:
        """Called only if no step failed."""

    def explain(self, cell: Cell, result: TrialResult) -> str:
        """Why a trial with a failed step failed, if the kind knows better than the step."""
        return ""

    def estimate(self, study: Study, experiment: Experiment, params: Params) -> float:
        """Rough seconds for one trial, without the mechanism's start."""
        return experiment.estimate.iteration


def failure(cell: Cell, result: TrialResult, detail: str = "", status: str = "failed") -> Record:
    """The record of a trial that is no sample. Without `detail`, its failed step says why."""
    if not detail and (step := result.failed_step):
        detail = step.complaint
        if step.end == "timeout":
            status, detail = "timeout", f"{detail} (see --timeout)"
    return cell.record(status=status, detail=detail, output=result.output)


def kind_named(name: str) -> Kind:
    kind: Kind = module_in(__name__, name, "kind").KIND
    return kind


def load_experiment(reference: str) -> Experiment:
    path = EXPERIMENTS.find(reference)
    table = read_workload(path)
    if "kind" in table:
        table["kind"] = str(table["kind"]).lower()
    try:
        kind = kind_named(table.get("kind", "loop"))
    except InputError as error:
        raise InputError(f"{path}: kind: {error}") from None
    return kind.complete(validate(kind.model, table, path), path)
