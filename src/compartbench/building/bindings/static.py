"""The library's code inside the program, for a platform without shared libraries."""

from compartbench.building.bindings import Bound, Job


def bind(job: Job) -> Bound:
    return Bound(link=[f"-l{job.name}"] if job.library.system else job.sources)
