"""Gets a target ready for servers: their programs, a port, and the data that is made once."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from compartbench.building.install import set_up
from compartbench.building.programs import build_programs, program_path
from compartbench.building.sources import digest, folder_on_target, read_sources
from compartbench.confine.user_program import program_for
from compartbench.errors import MeasurementError
from compartbench.experiments.model import Role, Workload
from compartbench.experiments.server import ServerExperiment
from compartbench.mechanisms.model import Mechanism
from compartbench.mechanisms.template import fill
from compartbench.results.model import Fact
from compartbench.study.site import Setup, Site
from compartbench.targets.trial import Fresh, Step, Trial
from compartbench.targets.workspace import NATIVE

NOBODY = 65534
SETUP_TIMEOUT = 1800
_ATTEND = Workload(
    name="attend",
    folder=NATIVE / "attend",
    roles={"main": Role(sources=["attend.c", "server.c", "../tree.c"], inside=False)},
)


def shell(script: str, values: dict[str, str]) -> list[str]:
    """A script of the experiment's. Each placeholder becomes one word, whatever it holds."""
    return ["/bin/sh", "-ec", fill(script, {k: shlex.quote(v) for k, v in values.items()})]


def server_user(site: Site, experiment: ServerExperiment) -> int:
    """Servers refuse root, or need powers to leave it that a sandbox takes away."""
    return NOBODY if site.host.uid == 0 and not experiment.server.keep_root else -1


def build_attendant(site: Site) -> str:
    if problem := build_programs(site, [(site.unconfined, _ATTEND, ["main"])])[0]:
        raise MeasurementError(f"the servers' attendant {problem}")
    return f"{site.root}/{program_path(site, site.unconfined, _ATTEND, 'main')}"


def find_tools(site: Site, experiment: ServerExperiment) -> dict[str, str]:
    """The path of each tool. A missing one ends the run before any time is spent."""
    described = experiment.model_dump(include={"name", "tools", "install", "version"})
    (found,) = set_up(site, [Mechanism(**described)], {})
    if found.problem:
        raise MeasurementError(f"{experiment.name} cannot run: {found.problem}")
    command = " ".join(fill(str(word), found.own) for word in experiment.version)
    fact = Fact(name=experiment.name, value=found.info.version, command=command)
    if fact.value and fact not in site.host.facts:
        site.host.facts.append(fact)
    return found.own


def claim_port(site: Site, attendant: str, wanted: int | None) -> int:
    """The port that was asked for, or the access profile's first, or a free one."""
    wanted = wanted or next(iter(site.access.ports), None)
    argv = [attendant, "expect", str(wanted)] if wanted else [attendant, "port"]
    (result,) = site.workspace.run([Trial([Step(argv, site.scratch)], [Fresh(site.scratch)])])
    if step := result.failed_step:
        raise MeasurementError(f"no server can start: {step.stderr.strip() or step.complaint}")
    return wanted or int(result.said("port")[0])


def make_data(site: Site, experiment: ServerExperiment, values: dict[str, str]) -> dict[str, str]:
    """Runs `setup`, once for each text that it comes to. Gives {data} and {sources}."""
    sources = folder_on_target(experiment.folder.resolve())
    stable = {name: text for name, text in values.items() if name != "port"}
    folder = f"bin/data-{digest(sources, fill(experiment.setup, stable))}"
    places = {"data": f"{site.root}/{folder}", "sources": f"{site.root}/{sources}"}
    if folder in site.built:
        return places
    if "{sources}" in experiment.setup:
        files = read_sources(experiment.folder)
        site.workspace.upload({f"{sources}/{name}": text for name, text in files.items()})
    user, data = server_user(site, experiment), places["data"]
    step = Step(shell(experiment.setup, values | places), data, {"TMPDIR": data}, user=user)
    trial = Trial([step], [Fresh(data, user=user)], timeout=SETUP_TIMEOUT)
    if failed := site.workspace.run([trial])[0].failed_step:
        hint = f" (it needs: {experiment.install})" if experiment.install else ""
        if user >= 0 and "Permission denied" in failed.stderr:
            hint = f" (it runs as user {user}, who must be able to reach TMPDIR and its files)"
        raise MeasurementError(f"the set-up of {experiment.name} failed: {failed.complaint}{hint}")
    site.built[folder] = None
    return places


def _pick(site: Site, places: Sequence[str], name: str, only_server: bool) -> str | None:
    """Among files and folders, the program called `name`; for a lone server, a lone file."""
    named = [place for place in places if PurePosixPath(place).name == name]
    inside = [f"{place}/{name}" for place in places]
    candidates = [*inside, *(places if only_server and len(places) == 1 else named)]
    search = 'for p; do [ -f "$p" ] && echo "$p" && break; done; true'
    (result,) = site.workspace.run_scripts([f"set -- {shlex.join(candidates)}; {search}"])
    return result.stdout.rstrip("\n") or None


def given_binary(site: Site, mechanism: str, usual: str) -> str | None:
    """The study's `binary` for a mechanism lists files and folders, separated as in PATH."""
    if not (listed := site.study.binary.get(mechanism)):
        return None
    here = site.study.directory if not site.workspace.target.is_remote else None
    places = [
        str(PurePosixPath(here or site.host.environment.get("HOME", "/"), place))
        for place in listed.split(":")
    ]
    alone = len({entry.name for entry in site.study.experiments}) == 1
    return _pick(site, places, PurePosixPath(usual).name, alone)


def server_program(site: Site, setup: Setup, usual: str) -> tuple[str, str | None]:
    """The server's binary under a mechanism, and why there is none, if there is none."""
    key, name = setup.mirrors or setup.name, PurePosixPath(usual).name
    given = given_binary(site, key, usual)
    if not given and key in site.study.binary:
        return "", f"there is no {name} in the binary given for it, {site.study.binary[key]}"
    if not given and setup.mechanism.rebuilds and setup.mechanism.scope == "process":
        return "", f"it needs {name} built for it: give --binary {key}=PATH"
    study = site.study.model_copy(update={"binary": {key: given} if given else {}, "build": {}})
    return program_for(replace(site, study=study), setup, usual)
