"""A program that runs once in each sample, such as one whose start is timed."""

from compartbench.confine.launch import compose, launch_roles
from compartbench.measure.kinds import Kind, failure
from compartbench.measure.kinds._harness import sample, unproven
from compartbench.results.model import Record
from compartbench.study.site import Cell, Site
from compartbench.targets.trial import Trial, TrialResult


class Once(Kind):
    def trial(self, site: Site, cell: Cell) -> Trial:
        launches = launch_roles(site, cell.setup, cell.experiment, cell.params)
        tracked = any(metric.source == "peak_rss" for metric in cell.experiment.metrics.values())
        return compose(site, launches, cell.label, track_memory=tracked)

    def judge(self, site: Site, cell: Cell, result: TrialResult) -> Record:
        step, given = result.steps[-1], {}
        stamps = [*step.said("entered")[:1], *step.said("leaving")[:1]]
        if len(stamps) == 2 and all(map(str.isdigit, stamps)):
            entered, leaving = (int(stamp) - step.started for stamp in stamps)
            if not 0 < entered <= leaving < step.wall:
                return failure(cell, result, "the clock inside disagrees with the one outside")
            given = {"launch": float(entered), "exit": float(step.wall - leaving)}
        return unproven(cell, result) or sample(cell, result, given)


KIND = Once()
