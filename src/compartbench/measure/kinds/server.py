"""A real server under the mechanism, loaded from outside it by a real client on another core."""

import math
import signal
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

from compartbench.confine.launch import Launch, compose, confine
from compartbench.confine.user_program import allow_program
from compartbench.experiments.model import Experiment
from compartbench.experiments.params import Params
from compartbench.experiments.server import ServerExperiment
from compartbench.measure.kinds import Kind, failure
from compartbench.measure.kinds import _server_reading as reading
from compartbench.measure.kinds import _server_site as target
from compartbench.mechanisms.template import expand, fill
from compartbench.results.model import Record
from compartbench.study.model import Study
from compartbench.study.site import Cell, Site
from compartbench.targets.trial import Fresh, Mode, Step, Trial, TrialResult

SECOND = 10**9
KEEP_OUTPUT = 1 << 18
READY_SECONDS = 60
# The steps of a trial in their order, each with when it is, and what its own failure means.
PHASES = {
    "prepare": ("", "its `prepare` script failed"),
    "expect": ("", "the server cannot start"),
    "server": ("", ""),
    "await": ("before it was ready", "the server did not become ready"),
    "check": ("at the first request", "the check of a reply failed"),
    "warm-up": ("during the warm-up", "the client failed in the warm-up"),
    "load": ("under load", "the client failed"),
    "look": ("after the load", "its processes could not be looked at"),
    "check again": ("after the load", "the check of a reply failed after the load"),
    "stop": ("after the load", "the server could not be stopped"),
}


@dataclass(frozen=True)
class Prepared:
    attendant: str
    program: str
    values: dict[str, str]
    server_cores: list[int]
    client_cores: list[int]


def _experiment(cell: Cell) -> ServerExperiment:
    return cast(ServerExperiment, cell.experiment)


def _times(study: Study, params: Params) -> tuple[int, int]:
    """Of the warm-up and of the load."""
    warm_up = params.get("warm_up", 0 if study.quick else SECOND)
    return int(warm_up), int(params.get("duration", SECOND if study.quick else 2 * SECOND))


def _lasting(nanoseconds: int) -> dict[str, str]:
    return {"duration": str(nanoseconds), "seconds": str(math.ceil(nanoseconds / SECOND))}


def _cores(site: Site, params: Params) -> tuple[list[int], list[int]]:
    """The server gets the last ones, as other experiments do, and the client those before them."""
    cores = site.host.cores
    server, client = (int(params.get(name, 1)) for name in ("server_cores", "client_cores"))
    return cores[-server:], cores[-server - client :][:client]


def _launches(site: Site, cell: Cell) -> dict[str, Launch]:
    experiment, prepared = _experiment(cell), cast(Prepared, cell.kept["server"])
    server, client, values = experiment.server, experiment.client, prepared.values
    user, folder = target.server_user(site, experiment), f"{site.root}/client"
    warm_up = int(values["warm_up"])

    def attend(*words: str, fresh: Sequence[Fresh] = ()) -> Launch:
        argv = [prepared.attendant, *words]
        # Clients must print their numbers in one way, whatever the user's language.
        step = Step(argv, folder, {"LC_ALL": "C"}, prepared.client_cores, keep=KEEP_OUTPUT)
        return Launch(step, fresh)

    def written(place: str, files: dict[str, str], owner: int) -> list[Fresh]:
        return [Fresh(f"{place}/{name}", fill(text, values), owner) for name, text in files.items()]

    argv = [prepared.program, *expand(server.command[1:], values)]
    environment = {name: fill(text, values) for name, text in server.env.items()}
    inside = Step(argv, ".", environment, prepared.server_cores, Mode.START, user, KEEP_OUTPUT)
    check = attend("load", *target.shell(client.check, values))
    warming = client.load if client.warm_up is None else client.warm_up
    ready = target.shell(server.ready, values) if server.ready else []
    sights = [cell.setup.mechanism.proof.see[i].what for i in reading.visible_sights(cell.setup)]
    # These four have the same numbers on every system that we run on.
    stop = signal.Signals[f"SIG{server.stop}"].value if server.stop else 0
    patience = math.ceil(min(READY_SECONDS, site.study.timeout / 2))
    return {
        "prepare": Launch(
            Step(target.shell(server.prepare, values), site.scratch, user=user),
            written(site.scratch, server.files, user),
        ),
        "expect": attend(
            "expect", values["port"], fresh=[Fresh(folder), *written(folder, client.files, -1)]
        ),
        "server": confine(site, cell.setup, inside),
        "await": attend("await", values["port"], str(patience), *ready),
        "check": check,
        "warm-up": attend(
            "load", *target.shell(warming if warm_up else "", values | _lasting(warm_up))
        ),
        "load": attend("load", *target.shell(client.load, values)),
        "look": attend("look", prepared.program, *sights),
        "check again": check,
        "stop": attend("stop", prepared.program, str(stop)),
    }


class ServerKind(Kind):
    model = ServerExperiment
    is_foreign = True

    def complete(self, experiment: Experiment, path: Path) -> Experiment:
        own = cast(ServerExperiment, experiment)
        client = own.client
        absent = {f"latency_{name}" for name in {"median", "p99", "max"} - client.readings}
        absent |= set() if client.reply_size else {"bandwidth"}
        metrics = {name: each for name, each in experiment.metrics.items() if name not in absent}
        metrics[own.headline] = metrics[own.headline].model_copy(update={"headline": True})
        return experiment.model_copy(update={"metrics": metrics})

    def grant(self, site: Site, experiment: Experiment) -> None:
        own = cast(ServerExperiment, experiment)
        usual = fill(str(own.server.command[0]), target.find_tools(site, own))
        given = (target.given_binary(site, mechanism, usual) for mechanism in site.study.binary)
        # One that is still a placeholder is made by the set-up, in the workspace.
        for program in filter(None, [usual if "{" not in usual else None, *given]):
            allow_program(site, program)

    def prepare(self, site: Site, cells: Sequence[Cell]) -> None:
        attendant = target.build_attendant(site)
        experiments = {cell.experiment.name: _experiment(cell) for cell in cells}
        tools = {name: target.find_tools(site, each) for name, each in experiments.items()}
        wishes = {int(cell.params.get("port", 0)) for cell in cells}
        ports = {wish: target.claim_port(site, attendant, wish) for wish in wishes}
        for cell in cells:
            experiment = _experiment(cell)
            warm_up, duration = _times(site.study, cell.params)
            server_cores, client_cores = _cores(site, cell.params)
            given = {
                "port": ports[int(cell.params.get("port", 0))],
                "warm_up": warm_up,
                "scratch": site.scratch,
                "server_cores": len(server_cores),
                "client_cores": len(client_cores),
            }
            values = {name: str(value) for name, value in (cell.params | given).items()}
            values |= tools[experiment.name] | _lasting(duration)
            values |= target.make_data(site, experiment, values)
            usual = fill(str(experiment.server.command[0]), values)
            program, cell.skip = target.server_program(site, cell.setup, usual)
            cell.kept["server"] = Prepared(attendant, program, values, server_cores, client_cores)
        if any(set(own) & set(other) for own, other in (_cores(site, c.params) for c in cells)):
            message = "The target has too few cores to keep the client off the server's"
            site.warn("shared-core", f"{message}: throughput includes the client's work.")
        self._try_starting(site, [cell for cell in cells if not cell.skip])

    def _start_problem(self, site: Site, cell: Cell) -> str | None:
        launches = _launches(site, cell)
        for phase in ("warm-up", "load", "check again"):
            launches[phase] = Launch(Step(["true"]))
        (result,) = site.workspace.run([compose(site, list(launches.values()), cell.label)])
        step = result.failed_step
        return (self.explain(cell, result) or step.complaint) if step else None

    def _try_starting(self, site: Site, cells: Sequence[Cell]) -> None:
        """A server that works with no mechanism, and not under one, is skipped there."""
        groups: dict[tuple[str, str], list[Cell]] = {}
        for cell in cells:
            if cell.setup.mechanism.changes_launch or cell.setup.mechanism.rebuilds:
                key = (cell.experiment.name, cell.setup.mirrors or cell.setup.name)
                groups.setdefault(key, []).append(cell)
        for group in groups.values():
            problem = self._start_problem(site, group[0])
            if problem and not self._start_problem(site, replace(group[0], setup=site.unconfined)):
                for cell in group:
                    cell.skip = problem.replace(site.root, "$WORKSPACE")

    def trial(self, site: Site, cell: Cell) -> Trial:
        launches = _launches(site, cell)
        cell.kept["load_step"] = list(launches).index("load")
        # Its own timeout comes on top, so that a long load needs no other option.
        timeout = site.study.timeout + sum(_times(site.study, cell.params)) / SECOND
        return compose(site, list(launches.values()), cell.label, timeout=timeout)

    def explain(self, cell: Cell, result: TrialResult) -> str:
        steps = dict(zip(PHASES, result.steps, strict=False))
        phase, last = list(steps.items())[-1]
        when, meaning = PHASES[phase]
        if last.end == "timeout":
            return ""
        if last.ok:
            return f"the server did not stop cleanly: {reading.last_words(steps['server'])}"
        if "server" in steps and steps["server"].end != "stopped":
            return f"the server died {when}: {reading.last_words(steps['server'])}"
        return f"{meaning}: {last.stderr.strip() if phase == 'expect' else last.complaint}"

    def judge(self, site: Site, cell: Cell, result: TrialResult) -> Record:
        steps = dict(zip(PHASES, result.steps, strict=True))
        client, prepared = _experiment(cell).client, cast(Prepared, cell.kept["server"])
        seen_inside, doubt = reading.judge_workers(cell.setup, steps["look"])
        if doubt:
            detail = f"the mechanism is not in force in a process of the server: {doubt}"
            return failure(cell, result, detail, "unproven")
        wall, server_ns, client_ns = map(int, steps["load"].said("used")[-1].split())
        size = int(cell.params[client.reply_size]) if client.reply_size else None
        try:
            readings = reading.read_client(client, steps["load"].stdout)
            values = reading.metrics(readings, size, server_ns)
        except ValueError as error:
            return failure(cell, result, str(error))
        if "cpu" in cell.setup.info.unavailable:
            values.pop("cpu_per_request", None)
        server_busy = server_ns / wall / len(prepared.server_cores)
        client_threads = len(prepared.client_cores) if "{client_cores}" in client.load else 1
        client_busy = client_ns / wall / client_threads
        cell.kept["proven_inside"] = seen_inside
        record = cell.record(
            values=values,
            proof="in-process" if seen_inside and cell.setup.info.verified else "none",
            iterations=reading.good_replies(readings),
            wall=wall,
        )
        record.warnings = reading.cautions(cell, record, server_busy, client_busy)
        return record

    def estimate(self, study: Study, experiment: Experiment, params: Params) -> float:
        size = params.get("size", 0)
        moving = 0 if isinstance(size, str) else experiment.estimate.byte * size
        return experiment.estimate.iteration + (moving or sum(_times(study, params)) / SECOND)


KIND = ServerKind()
