"""The user's own HTTP server: started in its own folder, awaited, and loaded from outside."""

import math
import shlex
import signal
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from compartbench.batch import Batch
from compartbench.building.programs import build_programs, program_path
from compartbench.confine.launch import ConfinedStep, compose, confine
from compartbench.errors import InputError, MeasurementError
from compartbench.experiments.model import Role, Workload
from compartbench.experiments.server import SECOND, load_times
from compartbench.experiments.service import Address, parse_address
from compartbench.measure.kinds import ShortLoad, failure
from compartbench.measure.kinds import _server_reading as reading
from compartbench.measure.kinds._around_command import input_on, preparation
from compartbench.measure.kinds._server_proof import judge_workers, looking
from compartbench.measure.kinds._user_program import UserKind
from compartbench.measure.model import ReadyCell, WantedCell
from compartbench.measure.same_work.checking import causes_of
from compartbench.measure.same_work.observation import KEEP_OUTPUT, Observation, Watch
from compartbench.measure.same_work.outputs import STANDARD_OUTPUT, Output, streams
from compartbench.observing.model import Act
from compartbench.results.model import Caution, CellKey, Record
from compartbench.targets.opened import Slot
from compartbench.targets.trial import (
    ANY_END,
    KEEP_TAIL,
    Fresh,
    Mode,
    Step,
    StepResult,
    Trial,
    TrialResult,
)
from compartbench.targets.workspace import NATIVE

READY_SECONDS = 60
UNTIMED_LOAD = SECOND // 5
_SHARED = ["server.c", "../tree.c"]
_PROGRAMS = Workload(
    name="service",
    folder=NATIVE / "server_control",
    roles={
        "control": Role(sources=["control.c", *_SHARED], inside=False),
        "client": Role(sources=["http_client.c", "http.c", *_SHARED], inside=False),
    },
)
# The steps after --prepare, each with when it is.
_PHASES = {
    "vacant": "",
    "expect": "",
    "server": "",
    "await": "before its first reply",
    "warm-up": "during the warm-up",
    "load": "under load",
    "memory": "after the load",
    "look": "after the load",
    "fetch": "after the load",
    "stop": "after the load",
}
Cell = ReadyCell[str]


def _readings(load: StepResult) -> dict[str, float]:
    pairs = (word.split("=") for word in load.said("readings")[0].split())
    return {name: float(value) for name, value in pairs}


class Service(UserKind):
    @cached_property
    def _address(self) -> Address:
        if not self.study.serve:
            raise InputError("a service needs its address: --serve http://127.0.0.1:PORT/PATH")
        return parse_address(self.study.serve)

    @property
    def _cores(self) -> tuple[list[int], list[int]]:
        """The server's, and the client's."""
        cores = self.target.host.cores
        return cores[1:] or cores, cores[:1]

    def fit(self, cells: Sequence[WantedCell]) -> Batch[Cell, CellKey]:
        outside = cells[0].wall.installed.unconfined
        if problem := build_programs(self.builder, [(outside, _PROGRAMS, _PROGRAMS.roles)])[0]:
            raise MeasurementError(f"the program that loads servers {problem}")
        vacant = Trial([Step([*self._client(cells[0]), "vacant"])])
        if step := self.target.workspace.run([vacant])[0].failed_step:
            raise MeasurementError(f"--serve: {step.stderr.strip()}. Stop what listens there.")
        return super().fit(cells)

    def prepare(self, cells: Sequence[WantedCell]) -> Batch[Cell, CellKey]:
        batch, apart = super().prepare(cells), "two copies would both listen on its port"
        ready = [replace(cell, must_run_apart=apart) for cell in batch.ready]
        if len(self.target.host.cores) < 2:
            message = "The client shares the only core with the server, and lowers its throughput."
            batch += Batch(cautions=[Caution(code="shared-core", message=message)])
        return replace(batch, ready=ready)

    def _client(self, cell: WantedCell) -> list[str]:
        address = self._address
        program = program_path(cell.wall.installed.unconfined, _PROGRAMS, "client")
        return [program, ",".join(address.hosts), str(address.port), address.request]

    def _steps(self, cell: Cell, slot: Slot, warm_up: int, load: int) -> dict[str, ConfinedStep]:
        study, (server_cores, client_cores) = self.study, self._cores
        control = program_path(cell.wall.installed.unconfined, _PROGRAMS, "control")
        client, folder = self._client(cell), slot.folder("client")

        def outside(*argv: object, keep: int = KEEP_TAIL) -> ConfinedStep:
            return ConfinedStep(Step(list(map(str, argv)), folder, cores=client_cores, keep=keep))

        def loading(nanoseconds: int) -> ConfinedStep:
            connections = cell.params["connections"]
            return outside(control, "load", *client, "load", connections, nanoseconds)

        server = Step(
            [cell.state, *study.command[1:]],
            self.target.working_directory(study.directory),
            cores=server_cores,
            mode=Mode.START,
            keep=KEEP_TAIL,
            input=input_on(self.target, study),
            # The steps that follow notice a death, and the last of them brings one about.
            expect_exit=ANY_END,
        )
        look = looking(cell.state, cell.wall, shlex.join([*client, "fetch"]))
        return {
            "vacant": replace(outside(*client, "vacant"), fresh=[Fresh(folder)]),
            "expect": outside(control, "expect", 0),
            "server": confine(cell.wall, server, slot),
            "await": outside(*client, "await", math.ceil(min(READY_SECONDS, study.timeout / 2))),
            "warm-up": loading(warm_up),
            "load": loading(load),
            "memory": outside(*client, "memory"),
            "look": outside(control, *look, keep=KEEP_OUTPUT),
            "fetch": outside(*client, "fetch"),
            "stop": outside(control, "stop", cell.state, signal.SIGTERM.value),
        }

    def _trial(self, cell: Cell, slot: Slot, steps: Mapping[str, ConfinedStep]) -> Trial:
        timeout = self.study.timeout + sum(load_times(cell.params, self.study.quick)) / SECOND
        before = preparation(self.target, self.study, slot)
        return compose([*before, *steps.values()], slot, cell.label, timeout)

    def trial(self, cell: Cell, slot: Slot) -> Trial:
        times = load_times(cell.params, self.study.quick)
        return self._trial(cell, slot, self._steps(cell, slot, *times))

    def untimed(self, cell: Cell, watch: Watch) -> Trial:
        slot = self.target.slot
        steps = self._steps(cell, slot, 0, UNTIMED_LOAD)
        steps["server"] = replace(steps["server"], step=watch(steps["server"].step))
        steps["fetch"] = ConfinedStep(replace(steps["fetch"].step, keep=KEEP_OUTPUT, digest=True))
        return self._trial(cell, slot, steps)

    def check_baseline(self, seen: Observation) -> None:
        """Each try would wait a minute for an address that is wrong."""
        if "nothing answers" in seen.failure:
            bound = ", ".join(seen.usage.subjects(Act.BIND))
            elsewhere = f". It listens on {bound}" if bound else ""
            raise MeasurementError(f"--serve {self.study.serve}: {seen.failure}{elsewhere}")

    def _named(self, result: TrialResult) -> dict[str, StepResult]:
        return dict(zip(_PHASES, result.steps[bool(self.study.prepare) :], strict=False))

    def outputs(self, result: TrialResult) -> Mapping[str, Output]:
        """A server's log is not its work."""
        return {"its reply": streams(self._named(result)["fetch"], KEEP_OUTPUT)[STANDARD_OUTPUT]}

    def short_loads(self, cell: Cell, most: int, longer: int) -> list[ShortLoad]:
        slot, length = self.target.slot, min(most, load_times(cell.params, self.study.quick)[1])
        server = bool(self.study.prepare) + list(_PHASES).index("server")
        return [
            ShortLoad(
                self._trial(cell, slot, self._steps(cell, slot, 0, each)),
                server,
                self.load_step(),
                lambda load: (_readings(load)["replies"], 0),
            )
            for each in (length, longer * length)
        ]

    def load_step(self) -> int:
        return bool(self.study.prepare) + list(_PHASES).index("load")

    def explain(self, cell: Cell, result: TrialResult) -> str:
        steps, last = self._named(result), result.steps[-1]
        if last.end == "timeout":
            return ""
        if not steps:
            return f"--prepare failed: {last.complaint}"
        problem, server = last.stderr.strip() or last.complaint, steps.get("server")
        if server and server.end != "stopped":
            problem = f"the server ended {_PHASES[list(steps)[-1]]}: {reading.last_words(server)}"
            if server.end == "exit" and not server.code:
                problem += ". It must stay in the foreground"
        return problem + causes_of(cell)

    def judge(self, cell: Cell, result: TrialResult) -> Record:
        steps = self._named(result)
        seen_inside, doubt = judge_workers(cell.wall, steps["look"])
        if doubt:
            detail = f"the mechanism is not in force in a process of the server: {doubt}"
            return failure(cell, result, detail, "unproven")
        readings = _readings(steps["load"])
        wall, server_ns, client_ns = map(int, steps["load"].said("used")[-1].split())
        try:
            values = reading.metrics(readings, None, 0 if cell.hides_cpu else server_ns)
        except ValueError as error:
            return failure(cell, result, str(error) + causes_of(cell))
        values["start"] = int(steps["await"].said("answered")[0]) - steps["server"].started
        values["memory"] = int(steps["memory"].said("memory")[0])
        metrics, unavailable = cell.experiment.metrics, cell.wall.unavailable
        record = cell.record(
            values={n: v for n, v in values.items() if metrics[n].source not in unavailable},
            proof="in-process" if seen_inside and cell.verified else "none",
            iterations=reading.good_replies(readings),
            wall=wall,
        )
        server_busy = server_ns / wall / len(self._cores[0])
        record.warnings = reading.cautions(cell.params, record, server_busy, client_ns / wall)
        return record


KIND = Service
