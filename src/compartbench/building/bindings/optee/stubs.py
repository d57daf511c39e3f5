"""Writes the C on either side of the world switch. native/optee/protocol.h is the protocol."""

from collections.abc import Sequence
from uuid import UUID

from compartbench.interfaces.copying import argument_list, copy_plan
from compartbench.interfaces.functions import SCALARS, Function


def c_uuid(uuid: UUID) -> str:
    last = ", ".join(map(hex, uuid.bytes[8:]))
    return f"{{{uuid.time_low:#x}, {uuid.time_mid:#x}, {uuid.time_hi_version:#x}, {{{last}}}}}"


def _c_string(text: str) -> str:
    return '"' + "".join(f"\\{byte:03o}" for byte in text.encode()) + '"'


def _to_word(kind: str, value: str) -> str:
    return f"cb_ta_bits({value})" if kind == "f64" else f"(uint64_t){value}"


def _from_word(kind: str, word: str) -> str:
    return f"cb_ta_double({word})" if kind == "f64" else f"({SCALARS[kind]}){word}"


def _entry(function: Function, run: str) -> str:
    shape = "".join(each.kind[0] if each.is_buffer else "s" for each in copy_plan(function))
    return f'    {{"{shape}", {int(function.returns_value)}, {run}}},'


def normal_side(
    library: str, functions: Sequence[Function], uuid: UUID, file: str, storage: str, wiped: str
) -> str:
    """Defines the library's functions in the program, each as a call into the TA."""
    lines = [
        f'#include "lib{library}.h"',
        '#include "client.h"',
        "static const struct cb_ta_function cb_functions[] = {",
        *(_entry(function, "NULL") for function in functions),
        "};",
        f'struct cb_ta cb_ta_{library} = {{.name = "{library}", .file = {_c_string(file)},',
        f"    .storage = {_c_string(storage)}, .wiped = {_c_string(wiped)},",
        f"    .uuid = {c_uuid(uuid)}, .functions = cb_functions}};",
        "__attribute__((constructor)) static void cb_register(void) {",
        f"    cb_ta_register(&cb_ta_{library});",
        "}",
    ]
    for command, function in enumerate(functions):
        arguments = argument_list(
            function,
            scalar=lambda a: f"{{{_to_word(a.kind, a.value)}, NULL}}",
            buffer=lambda a: f"{{{a.size}, (void *){a.value}}}",
        )
        listed = f"(struct cb_ta_argument[]){{{arguments}}}" if arguments else "NULL"
        call = f"cb_ta_call(&cb_ta_{library}, {command}, {listed})"
        body = f"return {_from_word(function.result, call)}" if function.returns_value else call
        lines.append(f"{function.prototype} {{ {body}; }}")
    return "\n".join(lines) + "\n"


def trusted_side(library: str, functions: Sequence[Function]) -> str:
    lines = [f'#include "lib{library}.h"', '#include "protocol.h"']
    for function in functions:
        arguments = argument_list(
            function,
            scalar=lambda a: _from_word(a.kind, f"cb_in[{a.index}].word"),
            buffer=lambda a: f"cb_in[{a.index}].buffer, (size_t)cb_in[{a.index}].word",
        )
        call = f"{function.name}({arguments})"
        body = f"{call}; return 0"
        if function.returns_value:
            body = f"return {_to_word(function.result, call)}"
        head = f"static uint64_t cb_run_{function.name}(const struct cb_ta_argument *cb_in)"
        lines.append(f"{head} {{ (void)cb_in; {body}; }}")
    lines += [
        "const struct cb_ta_function cb_ta_functions[] = {",
        *(_entry(function, f"cb_run_{function.name}") for function in functions),
        "};",
        f"const uint32_t cb_ta_function_count = {len(functions)};",
    ]
    return "\n".join(lines) + "\n"
