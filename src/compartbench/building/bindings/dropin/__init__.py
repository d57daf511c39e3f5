"""The library in a confined process, behind a stand-in that has its name.

walls.py puts such a wall around a library of an unmodified program. This module binds a workload's
own libraries in the same way, so that probes and `call` try the very wall that the program gets.
"""

from compartbench.building.bindings import Bound, Job
from compartbench.building.bindings._stubs import redirection
from compartbench.building.bindings.dropin import recipes, stubs
from compartbench.building.bindings.dropin.tables import Placing
from compartbench.interfaces.description import description_of
from compartbench.interfaces.exports import Export, Exports

# As in native/dropin/tally.h.
MOST_WALLS = 8
_PREFIX = "cb_stub_"


def bind(job: Job) -> Bound:
    installed, root = job.installed, job.installed.target.root
    real, host, stand_in = (job.path(f"lib{{}}-{end}") for end in ("real.so", "host", "wall.so"))
    description = description_of(f"lib{job.name}", job.library.interface)
    symbols = tuple(Export(_PREFIX + each.name, True, 0, 0) for each in description.functions)
    exports = Exports(stand_in.rpartition("/")[2], symbols, (), b"")
    placing = Placing(f"{root}/{real}", f"{root}/{host}", MOST_WALLS)
    in_program = recipes.object_for(installed, "in_program")
    parts = [*recipes.runtime(installed, [*recipes.CALLER, *recipes.HOST]), in_program]
    job.builder.make(parts)

    files, redirect = redirection(job)
    files[f"{host}.c"] = stubs.host_source(description, placing, installed.profile.library)
    files[f"{stand_in}.c"] = stubs.stand_in_source(description, placing, exports, _PREFIX)
    commands, library = [], [f"-l{job.name}"]
    if not job.library.system:
        shared = ["-shared", "-fPIC", f"-Wl,-soname,{real.rpartition('/')[2]}", "-o", real]
        commands.append([*job.compiler, *job.flags, *shared, *job.sources])
        library = [real, "-Wl,-rpath,$ORIGIN"]
    harness = ["-Isrc/native/harness", f"{recipes.NATIVE}/in_stand_in.c"]
    commands += [
        recipes.host_command(installed, host, f"{host}.c", library),
        [*recipes.stand_in_command(installed, stand_in, f"{stand_in}.c", exports.soname), *harness],
    ]
    # Once for each library, of which the linker keeps the first.
    evidence = [in_program.product, "-Wl,--allow-multiple-definition"]
    problem = next(filter(None, (job.builder.problem(each.product) for each in parts)), None)
    return Bound(files, commands, [*redirect, stand_in, *evidence, "-Wl,-rpath,$ORIGIN"], problem)
