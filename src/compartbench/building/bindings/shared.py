"""An ordinary shared library."""

from compartbench.building.bindings import Bound, Job


def bind(job: Job) -> Bound:
    if job.library.system:
        return Bound(link=[f"-l{job.name}"])
    shared = ["-shared", "-fPIC", "-fvisibility=hidden", f"-Wl,-soname,lib{job.name}.so"]
    output = job.path("lib{}.so")
    command = [*job.compiler, *job.flags, *shared, "-o", output, *job.sources]
    return Bound(commands=[command], link=[output, "-Wl,-rpath,$ORIGIN"])
