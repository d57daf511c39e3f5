"""What `compartbench trace` does."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from compartbench.errors import InputError
from compartbench.interfaces.description import load_description, shipped
from compartbench.policy.prediction import parse_time
from compartbench.results.crossings import Trace, write_trace
from compartbench.results.folder import RunWriter
from compartbench.results.model import Caution
from compartbench.tracing.recording import (
    architecture_of,
    built_tracer,
    find_program,
    local_facts,
    record,
)
from compartbench.units import parse_count


@dataclass(frozen=True)
class TraceRequest:
    command: Sequence[str] = ()
    experiment: str | None = None
    params: Mapping[str, Sequence[str]] = field(default_factory=dict)
    target: str | None = None
    skip: str | None = None
    stop_after: str | None = None
    per: str | None = None
    # Descriptions beside the shipped ones, by which bytes are counted.
    isolate: Sequence[str] = ()

    def __post_init__(self) -> None:
        if bool(self.command) == bool(self.experiment):
            raise InputError("give either -e EXPERIMENT or, after --, a command to trace")
        if self.command and (self.params or self.target):
            raise InputError("--param and --target go with -e; a command is traced here, as it is")
        if self.experiment and (self.skip or self.stop_after or self.per):
            raise InputError("--skip, --stop-after and --per go with a command, not with -e")


def _work(text: str) -> tuple[int, str]:
    number, *unit = re.split(r"[:\s]+", text.strip(), maxsplit=1)
    try:
        units = parse_count(number)
    except ValueError as error:
        raise InputError(f"--per: {error}") from None
    if not units or not "".join(unit).isprintable():
        raise InputError("--per takes a number above zero and a name, such as 1000:request")
    return units, "".join(unit) or "unit"


def _trace_command(request: TraceRequest) -> tuple[Trace, int, list[Caution]]:
    work = _work(request.per) if request.per else None
    skip_loading = (request.skip or "").lower() == "loading"
    skip = parse_time("--skip", request.skip) / 1e9 if request.skip and not skip_loading else None
    stop = parse_time("--stop-after", request.stop_after) / 1e9 if request.stop_after else None
    described = [load_description(each) for each in dict.fromkeys([*request.isolate, *shipped()])]
    with built_tracer(architecture_of(find_program(request.command[0])), described) as tracer:
        trace, status = record(
            tracer, request.command, skip_loading=skip_loading, skip_seconds=skip, stop_seconds=stop
        )
    if work:
        trace.units, trace.unit = work
    if skip and not trace.left_out:
        trace.left_out = f"nothing, since the command ended within {request.skip}"
    message = f"The traced command ended with status {status}."
    return trace, status, [Caution(code="command-failed", message=message)] if status else []


def make_trace(request: TraceRequest, folder: Path, repeat: str = "") -> tuple[Trace, int]:
    """The trace, which is also stored in `folder`, and the command's exit status."""
    with RunWriter(folder) as writer:
        if request.experiment:
            from compartbench.tracing.experiment import trace_experiment

            trace, cautions, facts = trace_experiment(
                request.experiment, request.params, request.target
            )
            status = 0
        else:
            trace, status, cautions = _trace_command(request)
            facts = local_facts()
        repeat = repeat.encode(errors="backslashreplace").decode()
        warnings = [*trace.cautions(), *cautions]
        write_trace(writer, trace, repeat=repeat, warnings=warnings, facts=facts)
    return trace, status
