"""The library compiled to WebAssembly, and back to C with its bounds checks."""

from dataclasses import replace

from compartbench.building.bindings import Bound, Job
from compartbench.building.bindings._stubs import redirection, stub_definition
from compartbench.building.sources import digest
from compartbench.interfaces.copying import argument_list, copy_plan
from compartbench.interfaces.functions import Function

NATIVE = "src/native/wasm2c"


def _export(number: int, function: Function) -> str:
    """Numbered, because each release of wasm2c mangles names in its own way."""
    arguments = argument_list(function, lambda a: a.value, lambda a: f"{a.value}, {a.size}")
    prototype = replace(function, name=f"cb_export{number}").prototype
    call = f"{function.name}({arguments});"
    body = f"return {call}" if function.returns_value else call
    return f'__attribute__((export_name("f{number}"))) {prototype} {{ {body} }}\n'


def _stub(number: int, function: Function) -> str:
    arguments, copies_in, copies_out, offset = ["&instance"], [], [], "0"
    for each in copy_plan(function):
        if not each.is_buffer:
            arguments.append(each.value)
            continue
        place = f"base + (uint32_t)({offset})"
        arguments += [place, f"(uint32_t){each.size}"]
        copies_in.append(f"memcpy(at({place}), {each.value}, {each.size});")
        if each.comes_back:
            copies_out.append(f"memcpy({each.value}, at({place}), {each.size});")
        offset += f" + ({each.size} + 15) / 16 * 16"
    call = f"EXPORT(f{number})({', '.join(arguments)});"
    body = ["ENTER(0);" if function.returns_value else "ENTER();"]
    if copies_in:
        body += [f"uint32_t base = reserve({offset});", *copies_in]
    body.append(f"{function.c_result} result = {call}" if function.returns_value else call)
    body += ["LEAVE();", *copies_out]
    if function.returns_value:
        body.append("return result;")
    return stub_definition(function, body)


def bind(job: Job) -> Bound:
    functions, module = list(enumerate(job.library.interface)), f"cb{digest(job.name)}"
    exports, wasm, translated, stubs = (
        job.path(f"lib{{}}{end}") for end in ("-exports.c", ".wasm", "-wasm2c.c", "-stubs")
    )
    files, redirect = redirection(job)
    files[exports] = f'#include "lib{job.name}.h"\n' + "".join(_export(*each) for each in functions)
    files[f"{stubs}.c"] = (
        f'#include "lib{job.name}-wasm2c.c"\n#define MODULE {module}\n#include "instance.h"\n'
        + "".join(_stub(*each) for each in functions)
    )
    tools = job.installed.placeholders
    to_wasm = [tools["clang"], "--target=wasm32-wasi", "-mexec-model=reactor"]
    # wabt's headers lie among the host's, which WebAssembly must not see.
    to_wasm += [flag for flag in job.flags if not flag.startswith(f"-I{tools['wabt']}")]
    to_wasm += ["-Wl,-z,stack-size=1048576,--stack-first", "-o", wasm, f"{NATIVE}/guest.c", exports]
    # The translated code does its own square roots, and must not fold away a trap.
    flags = [flag for flag in job.flags if not flag.startswith("-fno-builtin-")]
    flags += ["-fno-math-errno", "-fno-optimize-sibling-calls", f"-I{NATIVE}"]
    commands = [
        [*to_wasm, *job.sources],
        [tools["wasm2c"], "-n", module, "-o", translated, wasm],
        [*job.compiler, *flags, "-c", "-o", f"{stubs}.o", f"{stubs}.c"],
    ]
    return Bound(files, commands, [*redirect, f"{stubs}.o", "-lm"])
