"""A real server under the mechanism, loaded from outside it by a real client on another core."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

from compartbench.access.grants import program_paths
from compartbench.batch import Batch
from compartbench.building.installed import Installed
from compartbench.confine.launch import ConfinedStep, compose
from compartbench.confine.wall import Wall
from compartbench.experiments.model import Experiment
from compartbench.experiments.params import Params
from compartbench.experiments.server import SECOND, ServerExperiment, load_times
from compartbench.measure.kinds import Grant, Kind, ShortLoad, failure
from compartbench.measure.kinds import _server_reading as reading
from compartbench.measure.kinds import _server_setup as setup
from compartbench.measure.kinds._server_program import given_binary, with_server
from compartbench.measure.kinds._server_proof import judge_workers
from compartbench.measure.kinds._server_steps import (
    PHASES,
    Prepared,
    ServerCell,
    experiment_of,
    lasting,
    short_load,
    steps_of,
)
from compartbench.measure.model import WantedCell
from compartbench.mechanisms.template import fill
from compartbench.results.model import Caution, CellKey, Record
from compartbench.targets.opened import OpenTarget, Slot
from compartbench.targets.trial import Step, Trial, TrialResult


def wanted_port(cell: WantedCell) -> int | None:
    """The parameter's, or else the access profile's first."""
    return int(cell.params.get("port", 0)) or next(iter(cell.wall.installed.profile.ports), None)


def _cores(target: OpenTarget, params: Params) -> tuple[list[int], list[int]]:
    """The server gets the last ones, as other experiments do, and the client those before them."""
    cores = target.host.cores
    server, client = (int(params.get(name, 1)) for name in ("server_cores", "client_cores"))
    return cores[-server:], cores[-server - client :][:client]


def _variables_of(wall: Wall) -> list[str]:
    """The names of the variables that the mechanism sets."""
    return [fill(name, each.values()) for each in wall.layers for name in each.mechanism.launch.env]


class ServerKind(Kind[Prepared]):
    is_foreign = True

    def grant(self, experiment: Experiment) -> Grant:
        own, target, study = cast(ServerExperiment, experiment), self.target, self.study
        tools = setup.tools_of(target, own)
        usual = fill(str(own.server.command[0]), tools)
        programs = [given_binary(target, study, name, usual) for name in study.binary]
        # One that is still a placeholder is made by the set-up, in the workspace.
        if "{" not in usual:
            programs.insert(0, usual)
        directory, paths = target.working_directory(study.directory), []
        for program in filter(None, programs):
            paths += program_paths(target, directory, program)
        version = setup.version_of(target, own, tools)
        return Grant(paths, [version] if version.value else [])

    def _prepare_cell(
        self, cell: WantedCell, baseline: Installed, control: str, tools: dict[str, str], port: int
    ) -> Batch[ServerCell, CellKey]:
        experiment = experiment_of(cell)
        warm_up, duration = load_times(cell.params, self.study.quick)
        server_cores, client_cores = _cores(self.target, cell.params)
        given = {
            "port": port,
            "warm_up": warm_up,
            "scratch": self.target.slot.scratch,
            "server_cores": len(server_cores),
            "client_cores": len(client_cores),
        }
        values = {"variables": " ".join(_variables_of(cell.wall))}
        values |= {name: str(value) for name, value in (cell.params | given).items()}
        values |= tools | lasting(duration)
        values |= setup.make_data(self.builder, experiment, baseline, values)
        found = with_server(self.builder, self.study, experiment, cell, values)
        ready = [
            each.ready(
                Prepared(control, each.state, values, server_cores, client_cores),
                verified=each.verified,
            )
            for each in found.ready
        ]
        return Batch(ready, found.skipped, cautions=found.cautions)

    def prepare(self, cells: Sequence[WantedCell]) -> Batch[ServerCell, CellKey]:
        control = setup.build_control(self.builder, cells[0].wall)
        experiments = {cell.experiment.name: experiment_of(cell) for cell in cells}
        tools = {name: setup.tools_of(self.target, each) for name, each in experiments.items()}
        wanted = {cell: wanted_port(cell) for cell in cells}
        ports = {each: setup.claim_port(self.target, control, each) for each in {*wanted.values()}}
        batch: Batch[ServerCell, CellKey] = Batch()
        for cell in cells:
            own_tools, port = tools[cell.experiment.name], ports[wanted[cell]]
            batch += self._prepare_cell(cell, cells[0].wall.installed, control, own_tools, port)
        placements = (_cores(self.target, cell.params) for cell in cells)
        if any(set(server) & set(client) for server, client in placements):
            message = (
                "The target has too few cores to keep the client off the server's: throughput "
                "includes the client's work."
            )
            batch += Batch(cautions=[Caution(code="shared-core", message=message)])
        return batch.then(self._try_starting)

    def _start_problem(self, cell: ServerCell) -> str | None:
        slot = self.target.slot
        steps = steps_of(cell, slot, self.study.timeout)
        for phase in ("warm-up", "load", "check again"):
            steps[phase] = ConfinedStep(Step(["true"]))
        trial = compose(list(steps.values()), slot, cell.label, self.study.timeout)
        (result,) = self.target.workspace.run([trial])
        step = result.failed_step
        return (self.explain(cell, result) or step.complaint) if step else None

    def _try_starting(self, cells: Sequence[ServerCell]) -> Batch[ServerCell, CellKey]:
        """A server that works with no mechanism, and not under one, is skipped there."""
        groups: dict[tuple[str, str], list[ServerCell]] = {}
        for cell in cells:
            mechanism = cell.wall.mechanism
            if mechanism.changes_launch or mechanism.rebuilds:
                groups.setdefault((cell.experiment.name, mechanism.name), []).append(cell)
        skipped: dict[CellKey, str] = {}
        for group in groups.values():
            first = group[0]
            problem = self._start_problem(first)
            if problem and not self._start_problem(replace(first, wall=first.wall.unconfined)):
                skipped |= {cell.key: self.target.hide_root(problem) for cell in group}
        return Batch([cell for cell in cells if cell.key not in skipped], skipped)

    def trial(self, cell: ServerCell, slot: Slot) -> Trial:
        steps = steps_of(cell, slot, self.study.timeout)
        # Its own length comes on top, so that a long load needs no other option.
        timeout = self.study.timeout + sum(load_times(cell.params, self.study.quick)) / SECOND
        return compose(list(steps.values()), slot, cell.label, timeout)

    def short_loads(self, cell: ServerCell, most: int, longer: int) -> list[ShortLoad]:
        length = min(most, load_times(cell.params, self.study.quick)[1])
        slot, timeout = self.target.slot, self.study.timeout
        return [short_load(cell, slot, timeout, each) for each in (length, longer * length)]

    def load_step(self) -> int:
        return list(PHASES).index("load")

    def explain(self, cell: ServerCell, result: TrialResult) -> str:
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

    def judge(self, cell: ServerCell, result: TrialResult) -> Record:
        steps = dict(zip(PHASES, result.steps, strict=True))
        client, prepared = experiment_of(cell).client, cell.state
        seen_inside, doubt = judge_workers(cell.wall, steps["look"])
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
        if "cpu" in cell.wall.unavailable:
            values.pop("cpu_per_request", None)
        server_busy = server_ns / wall / len(prepared.server_cores)
        client_threads = len(prepared.client_cores) if "{client_cores}" in client.load else 1
        client_busy = client_ns / wall / client_threads
        record = cell.record(
            values=values,
            proof="in-process" if seen_inside and cell.verified else "none",
            iterations=reading.good_replies(readings),
            wall=wall,
        )
        record.warnings = reading.cautions(cell.params, record, server_busy, client_busy)
        return record


KIND = ServerKind
