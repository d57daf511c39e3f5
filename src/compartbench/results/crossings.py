"""A trace: how often each library called each other one, and what could not be counted."""

from collections import Counter
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, ValidationError

from compartbench.definitions import describe
from compartbench.errors import InputError
from compartbench.results.folder import CROSSINGS, MAX_LINE_BYTES, RunWriter, read_manifest
from compartbench.results.model import Caution, Manifest, Stored
from compartbench.version import __version__

MOST_NAMED = 5
Positive = Annotated[float, Field(gt=0, le=1e21)]

# Why calls went uncounted. `{}` stands for the programs or libraries concerned.
UNSEEN = {
    "static": "Statically linked, so there are no libraries to count calls between: {}.",
    "setuid": "Not counted, because the loader preloads nothing into a program that is "
    "setuid, setgid or has capabilities: {}.",
    "foreign": "Not counted, because the tracer was built for another machine or libc: {}.",
    "cleared": "Not counted, because LD_PRELOAD or COMPARTBENCH_TRACE was taken out of the "
    "environment: {}.",
    "silent": "Not counted, because the tracer never started there, as happens after a change of "
    "root or inside a sandbox: {}.",
    "late": "Built without the C start files, so the calls made while loading are missing: {}.",
    "lazy": "This loader's lazy binding is unknown to the tracer; set LD_BIND_NOW=1. Calls are "
    "missing from: {}.",
    "unpatched": "Calls are missing from these, whose code the system would not let us change: {}.",
    "convention": "Calls to vector-ABI functions are missing from: {}.",
    "namespace": "Libraries that were opened with dlmopen are not counted. It was called by: {}.",
    "full": "The tracer's tables filled up, so some functions are missing.",
    "unmapped": "A process could not map the counters, and is not counted. Raise `ulimit -v`.",
    "policy": "CheriBSD recorded this trace after applying a policy. Calls inside a compartment, "
    "and to trusted functions, are not in it.",
}


class LoadedObject(Stored):
    name: str
    path: str = ""
    # The source package, where the system knows one.
    package: str = ""


class Call(Stored):
    caller: str
    callee: str
    symbol: str
    calls: int = Field(ge=0, lt=2**64)


class Unseen(Stored):
    """`why` is a key of UNSEEN, or `pointer`: the caller holds the symbol's address."""

    why: str
    caller: str = ""
    callee: str = ""
    symbol: str = ""


class Trace(Stored):
    format: Literal[1]
    source: Literal["tracer", "kdump"]
    subject: str
    libraries: list[LoadedObject] = []
    calls: list[Call] = []
    unseen: list[Unseen] = []
    left_out: str = ""
    # Calls that kdump shows from a compartment to itself, which are no crossings between two.
    within: int = Field(default=0, ge=0)
    # The work that was done while counting.
    units: Positive | None = None
    unit: str = "unit"
    cpu: Positive | None = None
    # The time of two getpid calls where the trace was made, for each of several batches.
    system_call_pairs: list[Positive] = []
    # By library, where a description tells: the bytes that went with its calls.
    bytes: dict[str, Annotated[int, Field(ge=0, lt=2**64)]] = {}
    # The time to copy one where the trace was made.
    byte_cost: Positive | None = None

    @property
    def names(self) -> list[str]:
        called = (name for call in self.calls for name in (call.caller, call.callee))
        return sorted({*called, *(library.name for library in self.libraries)})

    @property
    def total(self) -> int:
        return sum(call.calls for call in self.calls)

    @property
    def saw_nothing(self) -> bool:
        return not self.names

    @property
    def pointers(self) -> list[Unseen]:
        return [each for each in self.unseen if each.why == "pointer"]

    def cautions(self) -> list[Caution]:
        found = []
        for why, message in UNSEEN.items():
            if names := sorted({each.caller for each in self.unseen if each.why == why}):
                more = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
                text = message.format(", ".join(names[:MOST_NAMED]) + more)
                found.append(Caution(code=f"unseen-{why}", message=text))
        if self.within:
            message = f"Calls within one compartment that are left out: {self.within:,}."
            found.append(Caution(code="unseen-within", message=message))
        if self.source == "tracer" and not self.saw_nothing:
            found.append(Caution(code="unseen-pointers", message=self._about_pointers()))
        return found

    def _about_pointers(self) -> str:
        held = len({(each.callee, each.symbol) for each in self.pointers})
        looked_up = sum(call.calls for call in self.calls if call.symbol in ("dlsym", "dlvsym"))
        return (
            "Calls through function pointers (callbacks, virtual methods, dlsym) are not counted, "
            f"so each count is a lower bound. Functions whose address another library holds: "
            f"{held:,}. Look-ups with dlsym: {looked_up:,}."
        )


def calls_from(counts: Mapping[tuple[str, str, str], int]) -> list[Call]:
    """The hottest first."""
    return [
        Call(caller=caller, callee=callee, symbol=symbol, calls=calls)
        for (caller, callee, symbol), calls in Counter(dict(sorted(counts.items()))).most_common()
        if calls > 0 and caller != callee
    ]


def write_trace(writer: RunWriter, trace: Trace, **manifest: object) -> None:
    """The manifest comes last, so a folder that has one is complete."""
    writer.write(CROSSINGS, trace)
    about = {
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "provenance": "traced" if trace.source == "tracer" else "imported",
        "versions": {"compartbench": __version__},
        "mechanisms": [],
        "warnings": trace.cautions(),
        "stopped": "complete",
    }
    writer.write_manifest(Manifest.model_validate(about | manifest))


def has_trace(folder: Path) -> bool:
    return (folder / CROSSINGS).is_file()


def read_trace(folder: Path) -> Trace:
    path = folder / CROSSINGS
    if not has_trace(folder):
        read_manifest(folder)
        raise InputError(f"{folder} holds no trace. Make one with `compartbench trace`.")
    if path.stat().st_size > MAX_LINE_BYTES:
        raise InputError(f"{path}: larger than the limit of 256 MiB")
    try:
        return Trace.model_validate_json(path.read_text("utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text") from None
    except ValidationError as error:
        raise InputError(f"{path}: {describe(error)}") from None
