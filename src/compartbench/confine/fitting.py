"""Whether a workload, or a user's own program, can run inside a wall."""

from collections.abc import Sequence
from dataclasses import dataclass

from compartbench.access.needs import unmet_need
from compartbench.batch import Batch
from compartbench.building.bindings import refusal_of
from compartbench.building.builder import Builder
from compartbench.building.user_program import UserProgram, binary_for
from compartbench.confine.binaries import examine
from compartbench.confine.evidence import objection, witness_trial
from compartbench.confine.wall import Wall
from compartbench.experiments.model import Workload, holds
from compartbench.experiments.params import Params
from compartbench.mechanisms.isolating import can_isolate
from compartbench.mechanisms.model import Mechanism
from compartbench.results.model import Caution
from compartbench.targets.tools import ask

WITNESS_TIMEOUT = 120
# The loader's name is near the start of a dynamic program. A script has its interpreter's.
_TAKES_PRELOAD = """
first=$(head -c 256 "$1" | head -n 1); case $first in '#!'*) set -- ${first#??};; esac
[ ! -u "$1" ] && [ ! -g "$1" ] && head -c 8192 "$1" | LC_ALL=C grep -aq /ld-
"""
_IS_32_BIT = '[ "$(od -An -N5 -tx1 "$1" | tr -d " ")" = 7f454c4601 ]'
_CONTAINS = 'LC_ALL=C grep -aqF -e "$1" "$2"'


@dataclass(frozen=True)
class Program:
    """A user's program, as it runs inside one wall."""

    wall: str
    path: str
    # False where nothing shows that it was built for the mechanism.
    verified: bool


def _lacks_a_library(mechanism: Mechanism, is_a_command: bool) -> str:
    reason = "it walls off libraries, and this workload has none that is described to it"
    if not is_a_command:
        return reason
    if can_isolate(mechanism):
        return f"{reason}: name one with --isolate"
    return f"{reason}: it needs an experiment that is built with the library, and not --isolate"


def cannot_run(wall: Wall, workload: Workload, params: Params) -> str | None:
    mechanism, installed = wall.mechanism, wall.installed
    is_described = workload.calls_a_library(params) or (mechanism.is_drop_in and not workload.roles)
    if mechanism.needs_an_interface and not is_described:
        return _lacks_a_library(mechanism, is_a_command=not workload.roles)
    for name, library in workload.libraries.items():
        if holds(library.used_when, params) and (reason := refusal_of(mechanism, name, library)):
            return reason
    return unmet_need(installed.target, installed.profile, mechanism, workload.needs_for(params))


def _lacks_a_binary(mechanism: Mechanism, program: UserProgram) -> str | None:
    name = mechanism.name
    if mechanism.is_drop_in:
        return None
    if mechanism.needs_an_interface:
        return "it walls off a library whose interface is described, not a whole program"
    if mechanism.build.sources and not mechanism.proof.binary_contains:
        return "a program must be linked with it, and nothing can show that yours is"
    if mechanism.rebuilds and not program.form_for(mechanism):
        options = f"--binary {name}=PATH or --build '{name}=$CC $CFLAGS -o $OUT SOURCES'"
        return f"it needs a program that is built for it: give {options}"
    return None


def _unsuitable(wall: Wall, path: str) -> str | None:
    mechanism, workspace = wall.mechanism, wall.installed.target.workspace
    sign = mechanism.proof.binary_contains
    if sign and ask(workspace, ".", _CONTAINS, sign, path) is None:
        return f"the program was not built for it: '{sign}' is not in the file"
    if "LD_PRELOAD" in mechanism.launch.env and ask(workspace, ".", _TAKES_PRELOAD, path) is None:
        return "it is preloaded, which a static or set-id program ignores"
    if "32-bit" in mechanism.lacks and ask(workspace, ".", _IS_32_BIT, path) is not None:
        return mechanism.lacks["32-bit"]
    if mechanism.proof.reads_the_binary:
        (result,) = workspace.run([witness_trial(wall, WITNESS_TIMEOUT, f"cb-program={path}")])
        if doubt := objection(wall, result.steps[0]):
            return f"the program was not built for it: {doubt}"
    return None


def _fit(builder: Builder, wall: Wall, program: UserProgram) -> Batch[Program, str]:
    mechanism, proof = wall.mechanism, wall.mechanism.proof
    if reason := _lacks_a_binary(mechanism, program):
        return Batch(skipped={wall.name: reason})
    path = binary_for(builder, wall.installed, program)
    if reason := _unsuitable(wall, path):
        return Batch(skipped={wall.name: reason})
    found = examine(wall, path)
    if found.refusal:
        return Batch(skipped={wall.name: found.refusal})
    vouched = proof.binary_contains or mechanism.changes_launch or proof.reads_the_binary
    if wall.verified and (found.doubt or (mechanism.rebuilds and not (vouched or found.is_shown))):
        message = found.doubt or f"Nothing shows that your program was built for {wall.name}."
        caution = Caution(code="unverified", message=message)
        return Batch([Program(wall.name, path, verified=False)], cautions=[caution])
    return Batch([Program(wall.name, path, wall.verified)])


def fit_program(
    builder: Builder, walls: Sequence[Wall], program: UserProgram
) -> Batch[Program, str]:
    return sum((_fit(builder, wall, program) for wall in dict.fromkeys(walls)), Batch())
