"""The user's own command, timed from outside by the supervisor."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from compartbench.confine.launch import compose, confine
from compartbench.confine.user_program import allow_command, program_for, working_directory
from compartbench.experiments.model import Experiment
from compartbench.measure.kinds import Kind, failure
from compartbench.measure.kinds._harness import sample
from compartbench.results.model import Record
from compartbench.study.site import Cell, Site
from compartbench.targets.trial import KEEP_TAIL, Step, Trial, TrialResult


class Command(Kind):
    is_foreign = True

    def complete(self, experiment: Experiment, path: Path) -> Experiment:
        return experiment

    def grant(self, site: Site, experiment: Experiment) -> None:
        allow_command(site)

    def prepare(self, site: Site, cells: Sequence[Cell]) -> None:
        for cell in cells:
            cell.kept["program"], cell.skip = program_for(site, cell.setup, site.study.command[0])
        runnable = [cell for cell in cells if not cell.skip]
        # This run warms the caches, and is the only look that we get at the command's work.
        results = site.workspace.run([self.trial(site, c) for c in runnable]) if runnable else []
        outputs = {}
        for cell, result in zip(runnable, results, strict=True):
            if result.steps[0].end == "timeout":
                cell.failure = failure(cell, result)
            elif not result.failed_step:
                outputs[cell.setup] = result.stdout[-KEEP_TAIL:]
        for control in (setup for setup in outputs if setup.mirrors):
            stable = any(
                s.name == control.mirrors and outputs[s] == outputs[control] for s in outputs
            )
            for setup in (s for s in outputs if stable and outputs[s] != outputs[control]):
                message = f"Under {setup.name} the command prints something else than under"
                site.warn("output-differs", f"{message} {control.mirrors}: it may do other work.")

    def trial(self, site: Site, cell: Cell) -> Trial:
        argv = [cell.kept["program"], *site.study.command[1:]]
        step = Step(argv, working_directory(site), keep=KEEP_TAIL)
        return compose(site, [confine(site, cell.setup, step)], cell.label, track_memory=True)

    def judge(self, site: Site, cell: Cell, result: TrialResult) -> Record:
        if result.killed:
            return failure(cell, result, "it left a process running, whose work was cut short")
        # Its output is the user's, and is not read as the harness's.
        return sample(cell, replace(result, steps=[replace(result.steps[0], stdout="")]))


KIND = Command()
