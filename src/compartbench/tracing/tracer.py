"""How the tracer is built and switched on, for a command here and for an experiment anywhere."""

from collections.abc import Callable
from pathlib import Path

from compartbench.definitions import PACKAGE

FOLDER = PACKAGE / "native/tracer"
_PARTS = ("count", "arena", "objects", "sites", "memory", "own_libc")
_MACHINES = ("x86_64", "x86_64_flow", "aarch64")
SOURCES = [FOLDER / f"{part}.c" for part in (*_PARTS, *_MACHINES)]
FLAGS = ["-shared", "-fPIC", "-mgeneral-regs-only", "-Wl,-z,initfirst,-z,now,-z,norelro"]
TALLY_SOURCE = FOLDER / "tally.c"


def tally_build(output: str, place: Callable[[Path], str] = str) -> list[str]:
    """The compiler's arguments for the program that makes and reads the counters."""
    return ["-O1", "-o", output, place(TALLY_SOURCE)]


def tracer_environment(preload: str, arena: str) -> dict[str, str]:
    return {"LD_PRELOAD": preload, "COMPARTBENCH_TRACE": arena}
