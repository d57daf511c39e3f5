"""An experiment of the kind `server`: a program under the mechanism, and a client outside it."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from compartbench.definitions import Definition, OneOrMore, Seconds
from compartbench.errors import unknown
from compartbench.experiments.model import Condition, Experiment, Identifier, Metric, holds
from compartbench.experiments.params import Parameter, Params
from compartbench.mechanisms.template import Template, placeholders

SECOND = 10**9
# What a client's patterns may capture.
LATENCIES = ("median", "p99", "max", "mean", "sd")
READINGS = ("replies", "bad", "lost", "untimed", "elapsed", "rate", "received", *LATENCIES)
GIVEN = frozenset(
    {"port", "data", "scratch", "sources", "duration", "seconds", "warm_up"}
    | {"server_cores", "client_cores", "burst"}
)
# A file may have parameters and tools of these names, which then win.
ALSO_GIVEN = frozenset({"built", "variables"})
# With no default here, so that they appear in a result's name only when they are set.
COMMON = {
    "duration": Parameter(type="duration", least="10ms", most="24h", description="of the load"),
    "warm_up": Parameter(type="duration", most="24h", description="0 for none"),
    "port": Parameter(least=1, most=65535, description="in place of a free one"),
    "server_cores": Parameter(least=1, most=1024),
    "client_cores": Parameter(least=1, most=1024),
}
METRICS = {
    "throughput": Metric(unit="req/s", better="higher", description="good replies"),
    "bandwidth": Metric(unit="B/s", better="higher", description="payload of the good replies"),
    "transfer_rate": Metric(unit="B/s", better="higher", description="replies with their headers"),
    "latency_median": Metric(unit="ns", description="as the client saw it"),
    "latency_p99": Metric(unit="ns", description="99th percentile"),
    "latency_max": Metric(unit="ns", description="the slowest reply"),
    "latency_mean": Metric(unit="ns", description="over the replies of one load"),
    "latency_sd": Metric(unit="ns", description="standard deviation over the replies of one load"),
    "errors": Metric(unit="count", description="bad replies, and requests that got none"),
    "cpu_per_request": Metric(
        unit="ns",
        source="cpu",
        description="CPU time of the server and its sandbox, for each good reply",
    ),
}


def _valid_pattern(pattern: str) -> str:
    try:
        groups = re.compile(pattern).groupindex
    except (re.error, RecursionError, OverflowError) as error:
        raise ValueError(f"no regular expression: {error}") from None
    if strange := sorted(groups.keys() - set(READINGS)):
        raise ValueError(unknown("reading", strange[0], READINGS))
    return pattern


Signal = Annotated[
    Literal["TERM", "INT", "QUIT", "HUP"],
    BeforeValidator(lambda name: str(name).upper().removeprefix("SIG")),
]
FileName = Annotated[str, Field(pattern=r"^\w[\w.-]{0,99}$")]


class Server(Definition):
    command: Annotated[Template, Field(min_length=1)]
    # Makes the program for a mechanism. It is used if every parameter that it names has a value.
    build: str = ""
    env: dict[Identifier, str] = {}
    files: dict[FileName, str] = {}
    prepare: str = ""
    ready: str = ""
    stop: Signal | None = None
    keep_root: bool = False


class Client(Definition):
    load: Annotated[str, Field(min_length=1)]
    warm_up: str | None = None
    # How long `load` is asked to last in one turn.
    burst_time: Annotated[Seconds, Field(ge=0.01)] = 1
    check: Annotated[str, Field(min_length=1)]
    files: dict[FileName, str] = {}
    read: OneOrMore[Annotated[str, AfterValidator(_valid_pattern)]]
    time_unit: Literal["s", "ms", "us", "ns"] = "s"
    reply_size: str | None = None

    @property
    def readings(self) -> set[str]:
        return {name for pattern in self.read for name in re.compile(pattern).groupindex}

    @model_validator(mode="after")
    def _gives_a_rate(self) -> Self:
        if "replies" not in self.readings or not {"elapsed", "rate"} & self.readings:
            raise ValueError("read: the patterns must capture 'replies', and 'elapsed' or 'rate'")
        return self


class Environment(Definition):
    """Variables for both the server and the client."""

    when: Condition = {}
    set: dict[Identifier, str]


def load_times(params: Params, quick: bool) -> tuple[int, int]:
    """The nanoseconds of the warm-up and of the load."""
    warm_up = params.get("warm_up", 0 if quick else SECOND)
    return int(warm_up), int(params.get("duration", SECOND if quick else 2 * SECOND))


class ServerExperiment(Experiment):
    placement: Literal["one-core", "two-cores", "any"] = "any"
    metrics: dict[Identifier, Metric] = METRICS
    tools: dict[Identifier, Annotated[OneOrMore[str], Field(min_length=1)]] = {}
    install: str | None = None
    version: Template = []
    setup: str = ""
    environment: OneOrMore[Environment] = []
    headline: Literal["throughput", "bandwidth"] = "throughput"
    server: Server
    client: Client

    @model_validator(mode="after")
    def _names_are_known(self) -> Self:
        server, client = self.server, self.client
        if unfit := sorted({"metrics", "roles", "libraries"} & self.model_fields_set):
            raise ValueError(f"{unfit[0]}: a server experiment has no such table")
        if not isinstance(server.command[0], str):
            raise ValueError("server.command: the first word is the program, not a group")
        if client.reply_size and client.reply_size not in self.params:
            problem = unknown("parameter", client.reply_size, self.params)
            raise ValueError(f"client.reply_size: {problem}")
        if client.reply_size and not self.params[client.reply_size].is_numeric:
            raise ValueError(f"client.reply_size: '{client.reply_size}' is not a number")
        if self.headline == "bandwidth" and not client.reply_size:
            raise ValueError("headline: a bandwidth needs client.reply_size")
        if taken := sorted(self.params.keys() & (GIVEN | self.tools.keys())):
            raise ValueError(f"params.{taken[0]}: that name is taken")
        known = {*GIVEN, *ALSO_GIVEN, *self.tools, *self.params}
        texts: dict[str, Template] = {
            "setup": [self.setup],
            "server": [*server.command, *server.env.values(), *server.files.values()],
            "server.build": [server.build],
            "server.prepare": [server.prepare],
            "server.ready": [server.ready],
            "client": [client.load, client.warm_up or "", client.check, *client.files.values()],
        }
        for key, template in texts.items():
            if strange := sorted(set(placeholders(template)) - known):
                raise ValueError(f"{key}: {unknown('placeholder', strange[0], known)}")
        if "{built}" in server.command[0] and not (server.build or "built" in self.tools):
            raise ValueError("server.command: {built} needs a script in server.build")
        conditions = {name for each in self.environment for name in each.when}
        if strange := sorted(conditions - self.parameters.keys()):
            raise ValueError(f"environment: {unknown('parameter', strange[0], self.parameters)}")
        if strange := sorted(set(placeholders(self.version)) - set(self.tools)):
            raise ValueError(f"version: {unknown('tool', strange[0], self.tools)}")
        return self

    @property
    def parameters(self) -> dict[str, Parameter]:
        return {**self.params, **COMMON}

    def variables_for(self, params: Params) -> dict[str, str]:
        applying = (each.set for each in self.environment if holds(each.when, params))
        return {name: text for variables in applying for name, text in variables.items()}

    def needs_for(self, params: Params) -> list[str]:
        return [*super().needs_for(params), "network", "sockets"]

    def completed(self, path: Path) -> Self:
        absent = {f"latency_{name}" for name in set(LATENCIES) - self.client.readings}
        if "received" not in self.client.readings:
            absent.add("transfer_rate")
        if not self.client.reply_size:
            absent.add("bandwidth")
        metrics = {name: each for name, each in self.metrics.items() if name not in absent}
        metrics[self.headline] = metrics[self.headline].model_copy(update={"headline": True})
        return self.model_copy(update={"metrics": metrics})

    def rough_seconds(self, params: Params, sample_time: float, quick: bool) -> float:
        load = self.estimate.moving(params) or sum(load_times(params, quick)) / SECOND
        return self.estimate.iteration + load
