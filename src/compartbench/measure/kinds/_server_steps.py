"""The steps of a server's trial."""

import math
import signal
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import cast

from compartbench.confine.launch import ConfinedStep, compose, confine
from compartbench.experiments.server import SECOND, ServerExperiment
from compartbench.measure.kinds import ShortLoad
from compartbench.measure.kinds import _server_reading as reading
from compartbench.measure.kinds import _server_setup as setup
from compartbench.measure.kinds._server_proof import looking
from compartbench.measure.model import ReadyCell, WantedCell
from compartbench.mechanisms.template import expand, fill
from compartbench.targets.opened import Slot
from compartbench.targets.trial import ANY_END, Fresh, Mode, Step, StepResult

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
    control: str
    program: str
    values: dict[str, str]
    server_cores: list[int]
    client_cores: list[int]


ServerCell = ReadyCell[Prepared]


def experiment_of(cell: WantedCell) -> ServerExperiment:
    return cast(ServerExperiment, cell.experiment)


def lasting(nanoseconds: int, burst: bool = False) -> dict[str, str]:
    seconds = math.ceil(nanoseconds / SECOND)
    return {
        "duration": str(nanoseconds),
        "seconds": str(seconds),
        "burst": "yes" if burst else "no",
    }


def steps_of(cell: ServerCell, slot: Slot, timeout: float) -> dict[str, ConfinedStep]:
    experiment, prepared = experiment_of(cell), cell.state
    server, client, values = experiment.server, experiment.client, prepared.values
    user, folder = setup.server_user(cell.wall.installed.target, experiment), slot.folder("client")
    warm_up, shared = int(values["warm_up"]), experiment.variables_for(cell.params)

    def control(*words: str, fresh: Sequence[Fresh] = ()) -> ConfinedStep:
        # Clients must print their numbers in one way, whatever the user's language.
        argv, environment = [prepared.control, *words], {"LC_ALL": "C", **shared}
        step = Step(argv, folder, environment, prepared.client_cores, keep=KEEP_OUTPUT)
        return ConfinedStep(step, fresh)

    def written(place: str, files: dict[str, str], owner: int) -> list[Fresh]:
        return [Fresh(f"{place}/{name}", fill(text, values), owner) for name, text in files.items()]

    argv = [prepared.program, *expand(server.command[1:], values)]
    environment = shared | {name: fill(text, values) for name, text in server.env.items()}
    inside = Step(argv, ".", environment, prepared.server_cores, Mode.START, user, KEEP_OUTPUT)
    request = setup.shell(client.check, values)
    check = control("load", *request)
    warming = client.load if client.warm_up is None else client.warm_up
    ready = setup.shell(server.ready, values) if server.ready else []
    # These four have the same numbers on every system that we run on.
    stop = signal.Signals[f"SIG{server.stop}"].value if server.stop else 0
    patience = math.ceil(min(READY_SECONDS, timeout / 2))
    return {
        "prepare": ConfinedStep(
            Step(setup.shell(server.prepare, values), slot.scratch, user=user),
            written(slot.scratch, server.files, user),
        ),
        "expect": control(
            "expect", values["port"], fresh=[Fresh(folder), *written(folder, client.files, -1)]
        ),
        "server": confine(cell.wall, inside, slot),
        "await": control("await", values["port"], str(patience), *ready),
        "check": check,
        "warm-up": control(
            "load", *setup.shell(warming if warm_up else "", values | lasting(warm_up))
        ),
        "load": control("load", *setup.shell(client.load, values)),
        "look": control(*looking(prepared.program, cell.wall, request[-1])),
        "check again": check,
        "stop": control("stop", prepared.program, str(stop)),
    }


def short_load(cell: ServerCell, slot: Slot, timeout: float, nanoseconds: int) -> ShortLoad:
    client, prepared = experiment_of(cell).client, cell.state
    values = prepared.values | lasting(nanoseconds) | {"warm_up": "0"}
    steps = steps_of(replace(cell, state=replace(prepared, values=values)), slot, timeout)
    server, stop = steps["server"], steps["stop"].step
    steps["server"] = replace(server, step=replace(server.step, expect_exit=ANY_END))
    steps["look"] = steps["check again"] = ConfinedStep(Step(["true"]))
    if not experiment_of(cell).server.stop:
        argv = [*stop.argv[:-1], str(signal.SIGTERM.value)]
        steps["stop"] = ConfinedStep(replace(stop, argv=argv))

    def replies(load: StepResult) -> tuple[float, float]:
        readings = reading.read_client(client, load.stdout)
        return readings["replies"], readings.get("untimed", 0)

    trial = compose(list(steps.values()), slot, cell.label, timeout)
    return ShortLoad(trial, list(PHASES).index("server"), list(PHASES).index("load"), replies)
