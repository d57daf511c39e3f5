"""The library in a confined process of its own, called through shared memory."""

from collections.abc import Iterator

from compartbench.building.bindings import Bound, Job
from compartbench.building.bindings._stubs import redirection, stub_prototype
from compartbench.interfaces.functions import BUFFERS, Function

NATIVE = "src/native/compartment"


def _slots(function: Function) -> Iterator[tuple[int, str, int]]:
    """Each parameter's index, its kind and its first slot."""
    slot = 0
    for index, kind in enumerate(function.parameters):
        yield index, kind, slot
        slot += 2 if kind in BUFFERS else 1


def _stub(number: int, function: Function) -> str:
    before, after = [], []
    for index, kind, slot in _slots(function):
        if kind not in BUFFERS:
            before.append(f"slots[{slot}].{kind} = a{index};")
            continue
        put = f"compartment_put(&library, slots + {slot}, a{index}, n{index});"
        before.append(f"void *copy{index} = {put}" if kind == "out" else put)
        after += [f"memcpy(a{index}, copy{index}, n{index});"] * (kind == "out")
    gives = function.result != "void"
    body = [
        f"union slot *slots = compartment_begin(&library, {number});",
        *before,
        f"if (!compartment_call(&library)) return{' 0' * gives};",
        *after,
        f"return slots[0].{function.result};" if gives else "(void)slots;",
    ]
    return "\n    ".join([f"{stub_prototype(function)} {{", *body]) + "\n}\n"


def _case(number: int, function: Function) -> str:
    arguments = [
        f"channel->buffers + slots[{slot}].u64, (size_t)slots[{slot + 1}].u64"
        if kind in BUFFERS
        else f"slots[{slot}].{kind}"
        for _, kind, slot in _slots(function)
    ]
    keep = f"slots[0].{function.result} = " if function.result != "void" else ""
    return f"    case {number}: {keep}{function.name}({', '.join(arguments)}); break;\n"


def bind(job: Job) -> Bound:
    functions = list(enumerate(job.library.interface))
    stubs, dispatcher, host = (
        job.path(f"lib{{}}-{end}") for end in ("stubs", "dispatch.c", "host")
    )
    files, redirect = redirection(job)
    files[f"{stubs}.c"] = (
        '#include "compartment.h"\n#include <string.h>\n'
        f'static struct compartment library = {{.host = "lib{job.name}-host"}};\n'
        "__attribute__((constructor)) static void add(void) { compartment_add(&library); }\n"
        + "".join(_stub(*each) for each in functions)
    )
    files[dispatcher] = (
        f'#include "channel.h"\n#include "lib{job.name}.h"\n'
        "void dispatch(struct channel *channel) {\n"
        "    union slot *slots = channel->slots;\n    switch (channel->function) {\n"
        + "".join(_case(*each) for each in functions)
        + "    }\n}\n"
    )
    code = [f"-l{job.name}"] if job.library.system else job.sources
    compile_ = [*job.compiler, *job.flags, f"-I{NATIVE}"]
    command = [*compile_, "-o", host, f"{NATIVE}/host.c", dispatcher, *code]
    return Bound(files, [command], [f"-I{NATIVE}", *redirect, f"{stubs}.c", "-pthread"])
