"""What the bindings that generate stubs have in common."""

from dataclasses import replace

from compartbench.building.bindings import Job
from compartbench.interfaces.functions import Function


def stub_definition(function: Function, body: list[str]) -> str:
    prototype = replace(function, name=f"cb_stub_{function.name}").prototype
    return "\n    ".join([f"{prototype} {{", *body]) + "\n}\n"


def redirection(job: Job) -> tuple[dict[str, str], list[str]]:
    """A header that sends the program's calls to the stubs, and the flags that include it.

    Stubs cannot take the functions' own names: the C library calls some of them too.
    """
    path = job.path("lib{}-redirect.h")
    lines = [f"#pragma redefine_extname {f.name} cb_stub_{f.name}\n" for f in job.library.interface]
    return {path: "".join(lines)}, ["-include", path]
