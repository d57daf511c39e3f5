"""Gets a target ready for servers: their tools, a port, and the data that is made once."""

import shlex

from compartbench.building.builder import Builder
from compartbench.building.installed import Installed
from compartbench.building.programs import build_programs, program_path
from compartbench.building.sources import digest, folder_on_target, read_sources
from compartbench.building.user_program import build_variables
from compartbench.confine.wall import Wall
from compartbench.errors import MeasurementError
from compartbench.experiments.model import Role, Workload
from compartbench.experiments.server import ServerExperiment
from compartbench.mechanisms.template import expand, fill
from compartbench.results.model import Fact
from compartbench.targets.opened import OpenTarget
from compartbench.targets.tools import find_tools
from compartbench.targets.trial import Fresh, Step, StepResult, Trial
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


def run_once(
    builder: Builder,
    experiment: ServerExperiment,
    place: str,
    script: str,
    values: dict[str, str],
    variables: dict[str, str],
) -> str:
    """Runs a script once for each text that it comes to, in a new folder: its {`place`}."""
    target = builder.target
    stable = {name: text for name, text in values.items() if name != "port"}
    folder = f"bin/{place}-{digest(values['sources'], fill(script, stable), variables)}"
    path = f"{target.root}/{folder}"
    if not builder.has_tried(folder):
        if "{sources}" in script:
            sources = values["sources"].removeprefix(f"{target.root}/")
            files = read_sources(experiment.folder)
            target.workspace.upload({f"{sources}/{name}": text for name, text in files.items()})
        user, argv = server_user(target, experiment), shell(script, values | {place: path})
        step = Step(argv, path, {"TMPDIR": path, **variables}, user=user)
        trial = Trial([step], [Fresh(path, user=user)], timeout=SETUP_TIMEOUT)
        failed = target.workspace.run([trial])[0].failed_step
        builder.note(folder, _why_failed(experiment, failed, user) if failed else None)
    if problem := builder.problem(folder):
        raise MeasurementError(problem)
    return path


def _why_failed(experiment: ServerExperiment, step: StepResult, user: int) -> str:
    hint = f" (it needs: {experiment.install})" if experiment.install else ""
    if user >= 0 and "Permission denied" in step.stderr:
        hint = f" (it runs as user {user}, who must be able to reach TMPDIR and its files)"
    return f"the set-up of {experiment.name} failed: {step.complaint}{hint}"


def make_data(
    builder: Builder, experiment: ServerExperiment, baseline: Installed, values: dict[str, str]
) -> dict[str, str]:
    """Runs `setup`, and gives {data} and {sources}. A client is built for the baseline's ABI."""
    sources = {"sources": f"{builder.target.root}/{folder_on_target(experiment.folder.resolve())}"}
    variables = build_variables(baseline) if baseline.packages else {}
    data = run_once(builder, experiment, "data", experiment.setup, values | sources, variables)
    return sources | {"data": data}
