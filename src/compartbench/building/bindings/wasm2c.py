"""The library compiled to WebAssembly, and back to C with its bounds checks."""

from dataclasses import replace

from compartbench.building.bindings import Bound, Job
from compartbench.building.bindings._stubs import redirection, stub_prototype
from compartbench.building.sources import digest
from compartbench.interfaces.functions import BUFFERS, Function

NATIVE = "src/native/wasm2c"


def _export(number: int, function: Function) -> str:
    """Numbered, because each release of wasm2c mangles names in its own way."""
    arguments = [
        f"a{index}, n{index}" if kind in BUFFERS else f"a{index}"
        for index, kind in enumerate(function.parameters)
    ]
    prototype = replace(function, name=f"cb_export{number}").prototype
    call = f"{'return ' * (function.result != 'void')}{function.name}({', '.join(arguments)});"
    return f'__attribute__((export_name("f{number}"))) {prototype} {{ {call} }}\n'


def _stub(number: int, function: Function) -> str:
    gives = function.result != "void"
    arguments, before, after, offset = ["&instance"], [], [], "0"
    for index, kind in enumerate(function.parameters):
        if kind not in BUFFERS:
            arguments.append(f"a{index}")
            continue
        place = f"base + (uint32_t)({offset})"
        arguments += [place, f"(uint32_t)n{index}"]
        before.append(f"memcpy(at({place}), a{index}, n{index});")
        after += [f"memcpy(a{index}, at({place}), n{index});"] * (kind == "out")
        offset += f" + (n{index} + 15) / 16 * 16"
    call = f"EXPORT(f{number})({', '.join(arguments)});"
    body = [
        f"ENTER({'0' * gives});",
        *([f"uint32_t base = reserve({offset});"] if before else []),
        *before,
        f"{function.c_result} result = {call}" if gives else call,
        "LEAVE();",
        *after,
        *(["return result;"] * gives),
    ]
    return "\n    ".join([f"{stub_prototype(function)} {{", *body]) + "\n}\n"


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
    to_wasm = [str(job.values["clang"]), "--target=wasm32-wasi", "-mexec-model=reactor"]
    # wabt's headers lie among the host's, which WebAssembly must not see.
    to_wasm += [flag for flag in job.flags if not flag.startswith(f"-I{job.values['wabt']}")]
    to_wasm += ["-Wl,-z,stack-size=1048576,--stack-first", "-o", wasm, f"{NATIVE}/guest.c", exports]
    # The translated code does its own square roots, and must not fold away a trap.
    flags = [flag for flag in job.flags if not flag.startswith("-fno-builtin-")]
    flags += ["-fno-math-errno", "-fno-optimize-sibling-calls", f"-I{NATIVE}"]
    commands = [
        [*to_wasm, *job.sources],
        [str(job.values["wasm2c"]), "-n", module, "-o", translated, wasm],
        [*job.compiler, *flags, "-c", "-o", f"{stubs}.o", f"{stubs}.c"],
    ]
    return Bound(files, commands, [*redirect, f"{stubs}.o", "-lm"])
