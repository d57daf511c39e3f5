"""The one description of a library's interface, from which its header and bindings are made."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from compartbench.errors import unknown

SCALARS = {"i32": "int32_t", "u32": "uint32_t", "i64": "int64_t", "u64": "uint64_t"}
SCALARS |= {"f64": "double"}
BUFFERS = {"in": "const void *", "out": "void *"}
MAX_PARAMETERS = 8
_SIGNATURE = re.compile(r"\s*(\w+)\s+([A-Za-z_]\w*)\s*\(([\w\s,]*)\)\s*", re.ASCII)


@dataclass(frozen=True)
class Function:
    result: str
    name: str
    parameters: tuple[str, ...]

    @property
    def c_result(self) -> str:
        return SCALARS.get(self.result, "void")

    @property
    def returns_value(self) -> bool:
        return self.result != "void"

    @property
    def prototype(self) -> str:
        """Parameter i is `ai`; a buffer is followed by its size, `ni`."""
        declared = [
            f"{BUFFERS[kind]}a{index}, size_t n{index}"
            if kind in BUFFERS
            else f"{SCALARS[kind]} a{index}"
            for index, kind in enumerate(self.parameters)
        ]
        return f"{self.c_result} {self.name}({', '.join(declared) or 'void'})"


def parse_function(signature: str) -> Function:
    found = _SIGNATURE.fullmatch(signature)
    if not found:
        raise ValueError(f"'{signature[:80]}' is not a signature such as 'u64 sum(in, u32)'")
    parameters = tuple(word.strip() for word in found[3].split(",") if word.strip())
    if found[1] not in (*SCALARS, "void"):
        raise ValueError(unknown("result type", found[1], (*SCALARS, "void")))
    for kind in parameters:
        if kind not in SCALARS | BUFFERS:
            raise ValueError(unknown("parameter type", kind, SCALARS | BUFFERS))
    if len(parameters) > MAX_PARAMETERS:
        raise ValueError(f"{found[2]} has more than {MAX_PARAMETERS} parameters")
    return Function(found[1], found[2], parameters)


def header(functions: Sequence[Function]) -> str:
    """Libraries are built with hidden symbols, so these are all that one exports."""
    lines = ["#pragma once", "#include <stddef.h>", "#include <stdint.h>"]
    lines += ["#ifdef __cplusplus", 'extern "C" {', "#endif"]
    lines += [f'__attribute__((visibility("default"))) {each.prototype};' for each in functions]
    lines += ["#ifdef __cplusplus", "}", "#endif"]
    return "\n".join(lines) + "\n"
