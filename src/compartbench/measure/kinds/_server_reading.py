"""Turns what a client printed into metrics and warnings."""

import math
import re

from compartbench.experiments.params import Params
from compartbench.experiments.server import LATENCIES, Client
from compartbench.results.model import Caution, Record
from compartbench.targets.trial import StepResult
from compartbench.units import parse_seconds

# The share of its cores from which one side counts as saturated.
SATURATED = 0.9
# For each connection. With fewer, opening the connections is much of what was timed.
FEW_REPLIES = 20
_CAUTIONS = {
    "client-bound": "the client is the bottleneck, with its cores full while the server waited. "
    "Throughput then hides the mechanism's cost: compare cpu_per_request.",
    "request-errors": "some requests failed. Throughput leaves them out, but the client's "
    "latencies may include them.",
    "short-load": f"a connection got fewer than {FEW_REPLIES} replies, so opening it weighs on "
    "the figures. Raise `duration`.",
}


def read_client(client: Client, output: str) -> dict[str, float]:
    """Times come back in nanoseconds. A ValueError says what is missing."""
    readings = {}
    for pattern in client.read:
        found = list(re.finditer(pattern, output, re.MULTILINE))
        if not found:
            raise ValueError(f"nothing in the client's output matches '{pattern}'")
        for name, text in found[-1].groupdict(default="0").items():
            try:
                readings[name] = float(text)
            except ValueError:
                readings[name] = math.nan
            if not 0 <= readings[name] < math.inf:
                raise ValueError(f"the client gave '{text[:40]}' for {name}, not a number")
    unit = parse_seconds(f"1{client.time_unit}") * 1e9
    times = ("elapsed", *LATENCIES)
    return {name: value * unit if name in times else value for name, value in readings.items()}


def good_replies(readings: dict[str, float]) -> int:
    return round(readings["replies"] - readings.get("bad", 0))


def metrics(readings: dict[str, float], reply_size: int | None, server_ns: int) -> dict[str, float]:
    good, errors = good_replies(readings), readings.get("bad", 0) + readings.get("lost", 0)
    if not good and not errors:
        raise ValueError("no reply came before the load ended: raise `duration`")
    if good <= 0:
        raise ValueError(f"the client got no good reply, and {errors:,.0f} errors")
    rate = readings.get("rate")
    seconds = readings["replies"] / rate if rate else readings.get("elapsed", 0) / 1e9
    if not seconds:
        raise ValueError("the load was too short for the client's clock: raise `duration`")
    values = {"throughput": good / seconds}
    if reply_size is not None:
        values["bandwidth"] = good * reply_size / seconds
    if "received" in readings:
        values["transfer_rate"] = readings["received"] / seconds
    values |= {f"latency_{n}": readings[n] for n in LATENCIES if n in readings}
    return (
        values | {"errors": errors} | ({"cpu_per_request": server_ns / good} if server_ns else {})
    )


def cautions(
    params: Params, record: Record, server_busy: float, client_busy: float
) -> list[Caution]:
    connections = params.get("connections", 1)
    several = isinstance(connections, int) and connections > 1
    found = {
        "client-bound": client_busy >= SATURATED > server_busy,
        "request-errors": record.values["errors"] > 0,
        "short-load": several and (record.iterations or 0) < FEW_REPLIES * int(connections),
    }
    return [Caution(code=code, message=_CAUTIONS[code]) for code, holds in found.items() if holds]


def last_words(server: StepResult) -> str:
    """How a server ended. Its reason often takes several lines."""
    lines = [line for line in (server.stderr or server.stdout).splitlines() if line.strip()]
    said = " ".join(" ".join(lines[-4:]).split())[-400:]
    return f"{server.ending}: {said}" if said else server.ending
