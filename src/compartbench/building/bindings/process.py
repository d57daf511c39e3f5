"""The library in a confined process of its own, called through shared memory."""

from compartbench.building.bindings import Bound, Job
from compartbench.building.bindings._stubs import redirection, stub_definition
from compartbench.interfaces.copying import argument_list, copy_plan
from compartbench.interfaces.functions import Function

NATIVE = "src/native/compartment"


def _stub(number: int, function: Function) -> str:
    before, after = [], []
    for each in copy_plan(function):
        put = f"compartment_put(&library, slots + {each.word}, {each.value}, {each.size});"
        if not each.is_buffer:
            before.append(f"slots[{each.word}].{each.kind} = {each.value};")
        elif each.comes_back:
            before.append(f"void *copy{each.index} = {put}")
            after.append(f"memcpy({each.value}, copy{each.index}, {each.size});")
        else:
            before.append(put)
    give_up, finish = "return;", "(void)slots;"
    if function.returns_value:
        give_up, finish = "return 0;", f"return slots[0].{function.result};"
    body = [
        f"union slot *slots = compartment_begin(&library, {number});",
        *before,
        f"if (!compartment_call(&library)) {give_up}",
        *after,
        finish,
    ]
    return stub_definition(function, body)


def _case(number: int, function: Function) -> str:
    arguments = argument_list(
        function,
        scalar=lambda a: f"slots[{a.word}].{a.kind}",
        buffer=lambda a: f"channel->buffers + slots[{a.word}].u64, (size_t)slots[{a.word + 1}].u64",
    )
    keep = f"slots[0].{function.result} = " if function.returns_value else ""
    return f"    case {number}: {keep}{function.name}({arguments}); break;\n"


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
