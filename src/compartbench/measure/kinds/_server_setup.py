"""Gets a target ready for servers: their programs, a port, and the data that is made once."""

import shlex
from collections.abc import Sequence
from pathlib import PurePosixPath

from compartbench.batch import Batch
from compartbench.building.builder import Builder
from compartbench.building.programs import build_programs, program_path
from compartbench.building.sources import digest, folder_on_target, read_sources
from compartbench.building.user_program import UserProgram
from compartbench.confine.wall import Wall
from compartbench.errors import MeasurementError
from compartbench.experiments.model import Role, Workload
from compartbench.experiments.server import ServerExperiment
from compartbench.measure.kinds._user_program import with_program
from compartbench.measure.model import ReadyCell, WantedCell
from compartbench.mechanisms.template import expand, fill
from compartbench.results.model import CellKey, Fact
from compartbench.study.model import Study
from compartbench.targets.opened import OpenTarget
from compartbench.targets.tools import find_tools
from compartbench.targets.trial import Fresh, Step, Trial
from compartbench.targets.workspace import NATIVE

NOBODY = 65534
SETUP_TIMEOUT = 1800
_CONTROL = Workload(
    name="server-control",
    folder=NATIVE / "server_control",
    roles={"main": Role(sources=["control.c", "server.c", "../tree.c"], inside=False)},
)


def shell(script: str, values: dict[str, str]) -> list[str]:
    """A script of the experiment's. Each placeholder becomes one word, whatever it holds."""
    return ["/bin/sh", "-ec", fill(script, {k: shlex.quote(v) for k, v in values.items()})]


def server_user(target: OpenTarget, experiment: ServerExperiment) -> int:
    """Servers refuse root, or need powers to leave it that a sandbox takes away."""
    return NOBODY if target.host.uid == 0 and not experiment.server.keep_root else -1


def build_control(builder: Builder, wall: Wall) -> str:
    """The program that awaits, loads and stops a server, from outside its wall."""
    outside = wall.installed.unconfined
    if problem := build_programs(builder, [(outside, _CONTROL, ["main"])])[0]:
        raise MeasurementError(f"the program that controls servers {problem}")
    return program_path(outside, _CONTROL, "main")


def tools_of(target: OpenTarget, experiment: ServerExperiment) -> dict[str, str]:
    """The path of each tool. A missing one ends the run before any time is spent."""
    tools, paths = {}, find_tools(target.workspace, list(experiment.tools.values()))
    for (name, candidates), path in zip(experiment.tools.items(), paths, strict=True):
        if not path:
            advice = f". To get it: {experiment.install}" if experiment.install else ""
            problem = f"{candidates[0]} is not installed{advice}"
            raise MeasurementError(f"{experiment.name} cannot run: {problem}")
        tools[name] = path
    return tools


def version_of(target: OpenTarget, experiment: ServerExperiment, tools: dict[str, str]) -> Fact:
    words = expand(experiment.version, tools)
    (result,) = target.workspace.run_scripts([shlex.join(words)])
    version = result.stdout.partition("\n")[0].strip()
    return Fact(name=experiment.name, value=version, command=" ".join(words))


def claim_port(target: OpenTarget, control: str, wanted: int | None) -> int:
    """The port that was asked for, or a free one."""
    argv = [control, "expect", str(wanted)] if wanted else [control, "port"]
    scratch = target.slot.scratch
    (result,) = target.workspace.run([Trial([Step(argv, scratch)], [Fresh(scratch)])])
    if step := result.failed_step:
        raise MeasurementError(f"no server can start: {step.stderr.strip() or step.complaint}")
    return wanted or int(result.said("port")[0])


def make_data(
    builder: Builder, experiment: ServerExperiment, values: dict[str, str]
) -> dict[str, str]:
    """Runs `setup`, once for each text that it comes to. Gives {data} and {sources}."""
    target, sources = builder.target, folder_on_target(experiment.folder.resolve())
    stable = {name: text for name, text in values.items() if name != "port"}
    folder = f"bin/data-{digest(sources, fill(experiment.setup, stable))}"
    places = {"data": f"{target.root}/{folder}", "sources": f"{target.root}/{sources}"}
    if builder.has_tried(folder):
        return places
    if "{sources}" in experiment.setup:
        files = read_sources(experiment.folder)
        target.workspace.upload({f"{sources}/{name}": text for name, text in files.items()})
    user, data = server_user(target, experiment), places["data"]
    step = Step(shell(experiment.setup, values | places), data, {"TMPDIR": data}, user=user)
    trial = Trial([step], [Fresh(data, user=user)], timeout=SETUP_TIMEOUT)
    if failed := target.workspace.run([trial])[0].failed_step:
        hint = f" (it needs: {experiment.install})" if experiment.install else ""
        if user >= 0 and "Permission denied" in failed.stderr:
            hint = f" (it runs as user {user}, who must be able to reach TMPDIR and its files)"
        raise MeasurementError(f"the set-up of {experiment.name} failed: {failed.complaint}{hint}")
    builder.note(folder)
    return places


def _pick(target: OpenTarget, places: Sequence[str], name: str, only_server: bool) -> str | None:
    """Among files and folders, the program called `name`; for a lone server, a lone file."""
    named = [place for place in places if PurePosixPath(place).name == name]
    inside = [f"{place}/{name}" for place in places]
    candidates = [*inside, *(places if only_server and len(places) == 1 else named)]
    search = 'for p; do [ -f "$p" ] && echo "$p" && break; done; true'
    (result,) = target.workspace.run_scripts([f"set -- {shlex.join(candidates)}; {search}"])
    return result.stdout.rstrip("\n") or None


def given_binary(target: OpenTarget, study: Study, mechanism: str, usual: str) -> str | None:
    """The study's `binary` for a mechanism lists files and folders, separated as in PATH."""
    if not (listed := study.binary.get(mechanism)):
        return None
    here = target.working_directory(study.directory)
    places = [str(PurePosixPath(here, place)) for place in listed.split(":")]
    alone = len({entry.name for entry in study.experiments}) == 1
    return _pick(target, places, PurePosixPath(usual).name, alone)


def with_server(
    builder: Builder, study: Study, cell: WantedCell, usual: str
) -> Batch[ReadyCell[str], CellKey]:
    """The cell, with the path of the server's binary for its wall."""
    mechanism, file = cell.wall.mechanism, PurePosixPath(usual).name
    name, given = mechanism.name, given_binary(builder.target, study, mechanism.name, usual)
    if not given and name in study.binary:
        reason = f"there is no {file} in the binary given for it, {study.binary[name]}"
        return Batch(skipped={cell.key: reason})
    if not given and mechanism.rebuilds and mechanism.scope == "process":
        return Batch(skipped={cell.key: f"it needs {file} built for it: give --binary {name}=PATH"})
    directory = builder.target.working_directory(study.directory)
    return with_program(
        builder, [cell], UserProgram(usual, directory, {name: given} if given else {})
    )
