"""The library behind a protection key, called through a gate that switches keys and stack."""

from dataclasses import replace

from compartbench.building.bindings import Bound, Job, shared
from compartbench.building.bindings._stubs import redirection, stub_definition
from compartbench.building.sources import digest
from compartbench.experiments.model import Library
from compartbench.interfaces.copying import argument_list, copy_plan
from compartbench.interfaces.functions import BUFFERS, Function

NATIVE = "src/native/keys"
# The gates find two of these by name, so each library's get a name of their own.
_STUBS = """#include "keys.h"
#include "lib{name}.h"
#include <string.h>
#pragma GCC visibility push(hidden)
_Thread_local struct area cb_area __asm__("cb_area_{tag}") __attribute__((tls_model("local-exec")));
static struct area *cb_own_area(void) {{ return &cb_area; }}
int cb_can_load_{tag}(const void *);
struct library cb_library __asm__("cb_library_{tag}") = {{
    .name = "{name}",
    .function = (void *){function},
    .area = cb_own_area,
    .can_load = cb_can_load_{tag},
}};
__attribute__((constructor(101))) static void cb_add(void) {{ keys_add(&cb_library); }}
"""


def _words(function: Function) -> int:
    """How many of its arguments are integers or pointers."""
    return sum(2 if kind in BUFFERS else kind != "f64" for kind in function.parameters)


def _has_buffers(function: Function) -> bool:
    return any(kind in BUFFERS for kind in function.parameters)


def _gate_name(function: Function) -> str:
    """With nothing to copy, the program calls the gate itself."""
    return f"cb_{'gate' if _has_buffers(function) else 'stub'}_{function.name}"


def _stub(function: Function) -> str:
    gate = replace(function, name=_gate_name(function))
    copies_in, copies_out, offset = [], [], "0"
    for each in copy_plan(function):
        if each.is_buffer:
            copy = f"copy{each.index}"
            copies_in.append(f"char *{copy} = buffers + {offset};")
            copies_in.append(f"memcpy({copy}, {each.value}, {each.size});")
            copies_out += [f"memcpy({each.value}, {copy}, {each.size});"] * each.comes_back
            offset += f" + ({each.size} + 63) / 64 * 64"
    arguments = argument_list(function, lambda a: a.value, lambda a: f"copy{a.index}, {a.size}")
    keep = f"{function.c_result} result = " if function.returns_value else ""
    body = [f"char *buffers = keys_buffers(&cb_library, {offset});", *copies_in]
    body += [f"{keep}{gate.name}({arguments});", *copies_out]
    body += ["return result;"] * function.returns_value
    return f"{gate.prototype};\n{stub_definition(function, body)}"


def refusal(name: str, library: Library) -> str | None:
    return None if library.functions else f"no function of lib{name} is described"


def bind(job: Job) -> Bound:
    functions, tag = job.library.interface, digest(job.name)
    stubs, gates = job.path("lib{}-stubs"), job.path("lib{}-gates")
    files, redirect = redirection(job)
    start = _STUBS.format(name=job.name, tag=tag, function=functions[0].name)
    files[f"{stubs}.c"] = start + "".join(map(_stub, filter(_has_buffers, functions)))
    passed = [(_gate_name(each), each.name, _words(each)) for each in functions]
    files[f"{gates}.S"] = '#include "gate.S"\n' + "".join(
        f"gate {gate}, {function}, {words}, cb_library_{tag}, cb_area_{tag}\n"
        for gate, function, words in [*passed, (f"cb_can_load_{tag}", "keys_can_load", 1)]
    )
    # Apart from the program, whose calls are redirected: these name the functions themselves.
    compile_ = [*job.compiler, *job.flags, f"-I{NATIVE}", "-c", "-o"]
    commands = [[*compile_, f"{stubs}.o", f"{stubs}.c"], [*compile_, f"{gates}.o", f"{gates}.S"]]
    library = shared.bind(job)
    link = [*redirect, f"{stubs}.o", f"{gates}.o", *library.link]
    return Bound(files, [*library.commands, *commands], link)
