"""The little C that depends on a function's signature: it packs arguments into words, and back."""

import re
from collections.abc import Iterator, Mapping, Sequence

from compartbench.access.library import LibraryAccess
from compartbench.building.bindings.dropin.tables import Placing, c_text, tables
from compartbench.errors import InputError
from compartbench.interfaces.description import LOADING
from compartbench.interfaces.exports import Export, Exports
from compartbench.interfaces.values import Call, Description, Type

# As in native/dropin/tables.h.
CALLBACKS_OF_A_TYPE = 32
_PLAIN = {"f32": "float", "f64": "double", "pointer": "void *"}
_EXPORTED = '__attribute__((visibility("default")))'
_IS_SYMBOL = re.compile(r"[\w.$]+", re.ASCII)


def _c_type(type_: Type | None) -> str:
    if type_ is None:
        return "void"
    if type_.passed_as == "struct" and type_.target:
        return f"struct by_value_{type_.target.name}"
    word = type_.passed_as
    return _PLAIN.get(word) or f"{'uint' if word[0] == 'u' else 'int'}{word[1:]}_t"


def _structs(calls: Sequence[Call]) -> str:
    types = (each for call in calls for each in (call.result, *call.parameters) if each)
    passed = {_c_type(t): t.target for t in types if t.passed_as == "struct" and t.target}
    lines = ['#include "tables.h"\n']
    for name, record in passed.items():
        fields = sorted(record.fields, key=lambda each: each.offset)
        lines.append(
            f"{name} {{ {''.join(f'{_c_type(f.type)} at{f.offset}; ' for f in fields)}}};\n"
        )
    return "".join(lines)


def _prototype(call: Call, name: str, first: Sequence[str] = ()) -> str:
    declared = [*first, *(f"{_c_type(t)} a{index}" for index, t in enumerate(call.parameters, 1))]
    return f"{_c_type(call.result)} {name}({', '.join(declared) or 'void'})"


def _packing(call: Call, crossing: str, variables: Sequence[str] = ()) -> str:
    """The body of a function that crosses the wall."""
    lines = [f"union word words[{call.record.size // 8 + 1}] = {{{{0}}}};"]
    for index, type_ in enumerate(call.parameters, 1):
        member = "pointer = &" if type_.passed_as == "struct" else f"{type_.passed_as} = "
        lines.append(f"words[{index}].{member}a{index};")
    for index, name in enumerate(variables, len(call.parameters) + 1):
        lines.append(f"words[{index}].pointer = {name};")
    if call.result and call.result.passed_as == "struct":
        lines += [f"{_c_type(call.result)} result;", "words[0].pointer = &result;"]
        lines += [crossing, "return result;"]
    else:
        lines += [crossing, f"return words[0].{call.result.passed_as};" if call.result else ""]
    return f"{{ {' '.join(lines)} }}\n"


def _word(index: int, type_: Type) -> str:
    if type_.passed_as == "struct":
        return f"*({_c_type(type_)} *)words[{index}].pointer"
    return f"words[{index}].{type_.passed_as}"


def _invokers(calls: Sequence[Call]) -> tuple[str, dict[Call, str]]:
    """Calls of one shape share theirs."""
    bodies: dict[str, str] = {}
    names = {}
    for call in calls:
        keep = f"{_word(0, call.result)} = " if call.result else ""
        arguments = ", ".join(_word(index, t) for index, t in enumerate(call.parameters, 1))
        body = f"{keep}(({_prototype(call, '(*)')})target)({arguments});"
        names[call] = bodies.setdefault(body, f"invoke{len(bodies)}")
    code = (
        f"static void {name}(void (*target)(void), union word *words) {{ {body} }}\n"
        for body, name in bodies.items()
    )
    return "".join(code), names


def _trampolines(callbacks: Sequence[Call]) -> Iterator[str]:
    names = [] if callbacks else ["0"]
    for number, call in enumerate(callbacks):
        yield f"static {_prototype(call, f'back{number}', ['uint32_t slot'])} "
        yield _packing(call, f"wall_call_back({number}, slot, words);")
        arguments = "".join(f", a{index + 1}" for index in range(len(call.parameters)))
        for slot in range(1, CALLBACKS_OF_A_TYPE + 1):
            names.append(f"(void (*)(void))back{number}_{slot}")
            passing = f"{'return ' if call.result else ''}back{number}({slot}{arguments});"
            yield f"static {_prototype(call, f'back{number}_{slot}')} {{ {passing} }}\n"
    yield f"void (*const wall_trampolines[])(void) = {{{', '.join(names)}}};\n"


def host_source(description: Description, placing: Placing, access: LibraryAccess) -> str:
    code, invokers = _invokers([each for each in description.functions if each.name != LOADING])
    paths = {"readable": access.read, "writable": access.write}
    return "".join(
        [
            _structs([*description.functions, *description.callbacks]),
            code,
            *_trampolines(description.callbacks),
            tables(description, placing, invokers),
            *(
                f"const char *const wall_{key}[] = {{{', '.join([*map(c_text, each), '0'])}}};\n"
                for key, each in paths.items()
            ),
            f"const int wall_network = {access.network:d}, wall_programs = {access.programs:d};\n",
        ]
    )


def _exported_as(symbol: Export, own_name: str) -> tuple[str, str]:
    """The label that follows its declaration, and the line that gives it its version."""
    if not symbol.version:
        return f' __asm__("{symbol.name}")', ""
    versioned = f"{symbol.name}{'@@' if symbol.is_default else '@'}{symbol.version}"
    return "", f'__asm__(".symver {own_name}, {versioned}");\n'


def _function(own_name: str, symbol: Export, call: Call | None, body: str) -> str:
    prototype = _prototype(call, own_name) if call else f"void {own_name}(void)"
    label, version = _exported_as(symbol, own_name)
    return f"{_EXPORTED} {prototype}{label};\n{prototype} {body}{version}"


def _data(own_name: str, symbol: Export, content: bytes) -> str:
    """The program may get a copy of its own, which `{own_name}_used` then is."""
    label, version = _exported_as(symbol, own_name)
    values = ", ".join(map(str, content.rstrip(b"\0"))) or "0"
    return (
        f"{_EXPORTED} _Alignas(16) unsigned char {own_name}[{symbol.size or 1}]{label} = "
        f"{{{values}}};\n{version}"
        f'extern unsigned char {own_name}_used[] __asm__("{symbol.name}");\n'
    )


def _check_data(description: Description, data: Mapping[str, Export]) -> None:
    for name in (*description.variables, *description.constants):
        if name not in data:
            raise InputError(f"{description.library} has no data symbol named {name}")
    for call in (each for each in description.functions if each.name == LOADING):
        for type_ in (field.type for field in call.record.fields):
            if type_.target and type_.target.size != data[type_.name].size:
                raise InputError(
                    f"{description.library}: {type_.name} has {data[type_.name].size} bytes, "
                    f"and its description {type_.target.size}"
                )


def _body(description: Description, number: int, variables: Sequence[str]) -> str:
    call = description.functions[number]
    if not call.answer:
        return _packing(call, f"wall_call({number}, words);", variables)
    index, least, most = call.answer
    return f"{{ return (int64_t)a{index + 1} >= {least} && (int64_t)a{index + 1} <= {most}; }}\n"


def stand_in_source(
    description: Description, placing: Placing, exports: Exports, prefix: str = ""
) -> str:
    """A data symbol that is not described is left out, so the loader stops whoever needs it."""
    symbols = [each for each in exports.symbols if _IS_SYMBOL.fullmatch(each.name)]
    data = {each.name: each for each in symbols if not each.is_function and each.is_default}
    _check_data(description, data)
    code, invokers = _invokers(description.callbacks)
    parts = [_structs([*description.functions, *description.callbacks]), code]
    for index, name in enumerate((*description.variables, *description.constants)):
        content = exports.initial_bytes(data[name]) if name in description.constants else b""
        parts.append(_data(f"cb_export_data{index}", data[name], content))
    variables = [f"cb_export_data{index}_used" for index in range(len(description.variables))]

    numbers = {prefix + each.name: number for number, each in enumerate(description.functions)}
    addresses = {each.name: each.address for each in symbols if each.is_default}
    for index, symbol in enumerate(each for each in symbols if each.is_function):
        # An old version with code of its own may take other arguments.
        if symbol.name in numbers and symbol.address == addresses.get(symbol.name):
            number = numbers[symbol.name]
            call, body = description.functions[number], _body(description, number, variables)
        else:
            call, body = None, f"{{ wall_undescribed({c_text(symbol.name)}); }}\n"
        parts.append(_function(f"cb_export_{index}", symbol, call, body))
    if variables:
        parts.append("__attribute__((constructor)) static void fetch_variables(void) ")
        parts.append(_body(description, numbers[LOADING], variables))
    return "".join([*parts, tables(description, placing, invokers)])


def version_script(exports: Exports) -> str:
    first, *others = [each for each in exports.versions if _IS_SYMBOL.fullmatch(each)] or [""]
    return "\n".join([f"{first} {{ local: cb_export_*; }};", *(f"{v} {{ }};" for v in others), ""])
