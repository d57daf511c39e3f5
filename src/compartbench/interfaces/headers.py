"""Reads C headers with libclang, and says of each value what the header can tell."""

import os
import re
import shlex
import subprocess
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from compartbench.errors import InputError

MOST_HEADER_BYTES = 16 << 20
_LENGTH = re.compile(r"(?i)len|size|count|cap|bytes|^n$|^n_|^num|^nb")
_UNSIGNED = {"BOOL", "CHAR_U", "UCHAR", "CHAR16", "CHAR32", "USHORT", "UINT", "ULONG", "ULONGLONG"}
_SIGNED = {"CHAR_S", "SCHAR", "WCHAR", "SHORT", "INT", "LONG", "LONGLONG", "ENUM"}
_ARRAYS = ("CONSTANTARRAY", "INCOMPLETEARRAY", "VARIABLEARRAY")


@dataclass(frozen=True)
class Value:
    """A parameter, a result, a field or a data symbol."""

    name: str
    c_type: str
    size: int
    is_pointer: bool
    # Its type in a description, if the header can tell.
    certain: str | None = None
    guess: str | None = None
    offset: int = 0


@dataclass(frozen=True)
class Declaration:
    """A function, a type of callback or a struct."""

    name: str
    values: tuple[Value, ...]
    result: Value | None = None
    size: int = 0
    # Why no note can settle it.
    obstacle: str | None = None


@dataclass
class Header:
    functions: dict[str, Declaration] = field(default_factory=dict)
    callbacks: dict[str, Declaration] = field(default_factory=dict)
    structs: dict[str, Declaration] = field(default_factory=dict)
    data: dict[str, Value] = field(default_factory=dict)


def _number(type_: Any) -> str | None:
    kind, bits = type_.kind.name, 8 * type_.get_size()
    if kind in ("FLOAT", "DOUBLE"):
        return f"f{bits}"
    return f"u{bits}" if kind in _UNSIGNED else f"i{bits}" if kind in _SIGNED else None


def _may_be_length(name: str, declared: Any) -> bool:
    is_whole = (_number(declared.get_canonical()) or "f")[0] != "f"
    return is_whole and bool(not name or _LENGTH.search(name) or "size" in declared.spelling)


def _is_flat(type_: Any) -> bool:
    type_ = type_.get_canonical()
    if type_.kind.name in _ARRAYS:
        return _is_flat(type_.element_type)
    if type_.kind.name == "RECORD":
        return all(_is_flat(each.type) for each in type_.get_fields())
    return _number(type_) is not None


def _identifier(text: str) -> str:
    return re.sub(r"\W+", "_", re.sub(r"\b(const|struct|union)\b", "", text), flags=re.A).strip("_")


def _parameter_names(cursor: Any) -> list[str]:
    """Of a function, or of a pointer to one, which may be named through typedefs."""
    names = [each.spelling for each in cursor.get_children() if each.kind.name == "PARM_DECL"]
    references = (each for each in cursor.get_children() if each.kind.name == "TYPE_REF")
    if not names and (reference := next(references, None)):
        declared = reference.referenced
        return _parameter_names(declared) if declared.kind.name == "TYPEDEF_DECL" else []
    return names


class _Reader:
    def __init__(self) -> None:
        self.header = Header()
        self._waiting: list[tuple[str, Any]] = []

    def _struct(self, type_: Any) -> str:
        declared = type_.get_declaration()
        is_unnamed = "(" in type_.spelling
        name = f"unnamed_{declared.location.line}" if is_unnamed else _identifier(type_.spelling)
        if type_.get_size() > 0 and name not in self.header.structs:
            self.header.structs[name] = Declaration(name, ())
            self._waiting.append((name, type_))
        return name

    def finish(self) -> Header:
        while self._waiting:
            name, type_ = self._waiting.pop()
            members = list(type_.get_fields())
            values = self._values(name, [(m.spelling, m.type, m) for m in members], "field")
            offsets = (member.get_field_offsetof() // 8 for member in members)
            placed = tuple(replace(v, offset=at) for v, at in zip(values, offsets, strict=True))
            obstacle = "it has bit fields" if any(m.is_bitfield() for m in members) else None
            if type_.get_declaration().kind.name == "UNION_DECL":
                obstacle = "it is a union"
            if obstacle and _is_flat(type_):
                each = min(type_.get_align(), 8)
                whole = f"array(u{8 * each}, {type_.get_size() // each})"
                placed, obstacle = (Value("all", "", type_.get_size(), False, whole),), None
            self.header.structs[name] = Declaration(name, placed, None, type_.get_size(), obstacle)
        return self.header

    def _inline(self, type_: Any) -> str | None:
        type_ = type_.get_canonical()
        if type_.kind.name == "CONSTANTARRAY":
            element = self._inline(type_.element_type)
            return element and f"array({element}, {type_.element_count})"
        return self._struct(type_) if type_.kind.name == "RECORD" else _number(type_)

    def _to_record(self, record: Any, role: str, is_counted: bool) -> tuple[str | None, str | None]:
        if record.get_declaration().spelling == "_IO_FILE":
            return "file" if role == "argument" else None, None
        name = self._struct(record)
        handle = f"handle({name}, borrowed, optional)" if role == "result" else f"handle({name})"
        if record.get_size() < 0:
            return handle, None
        if role == "result":
            return None, handle
        way = "reads" if record.is_const_qualified() else "updates"
        if is_counted:
            return None, f"{way}({name}, next)"
        is_sure = way == "reads" and _is_flat(record)
        return f"{way}({name})" if is_sure else None, f"{way}({name})"

    def _pointer(self, to: Any, role: str, is_counted: bool) -> tuple[str | None, str | None]:
        """What is certain, and else a guess."""
        kind, is_const = to.kind.name, to.is_const_qualified()
        if kind == "RECORD":
            return self._to_record(to, role, is_counted)
        if kind in ("CHAR_S", "CHAR_U") and is_const and not is_counted:
            text = "string" if role == "argument" else "string(optional)"
            return (None, text) if role == "field" else (text, None)
        element = "u8" if kind == "VOID" or to.get_size() == 1 else _number(to)
        if role == "result":
            return None, None
        if element and is_counted:
            return None, f"{'reads' if is_const else 'updates'}({element}, next)"
        if kind == "POINTER" and not is_const:
            inner = self._pointer(to.get_pointee(), "result", False)
            return None, f"writes({inner[0] or inner[1]})" if any(inner) else None
        if kind == "VOID":
            return None, None if is_const else "cookie"
        return None, f"updates({element})" if element != "u8" and element and not is_const else None

    def _value(self, owner: str, part: tuple[str, Any, Any], role: str, is_counted: bool) -> Value:
        name, declared, cursor = part
        type_ = declared.get_canonical()
        decays = type_.kind.name in _ARRAYS and role != "field"
        if type_.kind.name not in ("POINTER", "FUNCTIONPROTO") and not decays:
            return Value(name, declared.spelling, type_.get_size(), False, self._inline(type_))
        pointer = Value(name, declared.spelling, 8, True)
        if decays and "va_list" in declared.spelling:
            return pointer
        if decays and type_.kind.name == "CONSTANTARRAY" and (of := _number(type_.element_type)):
            way = "reads" if "const" in declared.spelling else "updates"
            return replace(pointer, certain=f"{way}({of}, {type_.element_count})")
        to = type_.element_type if decays else type_.get_pointee()
        to = type_ if type_.kind.name == "FUNCTIONPROTO" else to
        if to.kind.name != "FUNCTIONPROTO":
            certain, guess = self._pointer(to, role, is_counted)
            return replace(pointer, certain=certain, guess=guess)
        if role == "result":
            return pointer
        callback = f"{owner}_{name}" if "(" in declared.spelling else _identifier(declared.spelling)
        if callback not in self.header.callbacks:
            self.header.callbacks[callback] = Declaration(callback, ())
            self.header.callbacks[callback] = self.call(callback, to, cursor, "from library")
        return replace(pointer, certain=f"callback({callback})")

    def _values(self, owner: str, parts: Sequence[tuple[str, Any, Any]], role: str) -> list[Value]:
        values, lengths = [], [_may_be_length(name, type_) for name, type_, _ in parts]
        for index, (name, type_, cursor) in enumerate(parts):
            is_counted = any(lengths[index + 1 : index + 2])
            own = _identifier(name) if name.isidentifier() and name.isascii() else f"a{index + 1}"
            own = f"{own or 'a'}_" if own in ("result", "") else own
            value = self._value(owner, (own, type_, cursor), role, is_counted)
            # Its length may be any of the others, and then it need not end at a NUL.
            if any(lengths) and (value.certain or "").startswith("string"):
                value = replace(value, certain=None, guess=value.certain)
            values.append(value)
        return values

    def call(self, name: str, type_: Any, cursor: Any, role: str = "argument") -> Declaration:
        if type_.kind.name != "FUNCTIONPROTO":
            type_ = type_.get_canonical()
        has_prototype = type_.kind.name == "FUNCTIONPROTO"
        types = list(type_.argument_types()) if has_prototype else []
        cursors = list(cursor.get_arguments())
        names = [each.spelling for each in cursors] or _parameter_names(cursor)
        names = names if len(names) == len(types) else [""] * len(types)
        parts = list(zip(names, types, cursors or [cursor] * len(types), strict=False))
        gives = type_.get_result()
        result = None
        if gives.get_canonical().kind.name != "VOID":
            result = self._value(name, ("result", gives, cursor), "result", False)
        is_variadic = has_prototype and type_.is_function_variadic()
        obstacle = None
        if is_variadic or any("va_list" in each.spelling for each in types):
            obstacle = "it takes a variable number of arguments"
        return Declaration(name, tuple(self._values(name, parts, role)), result, 0, obstacle)

    def variable(self, cursor: Any) -> Value:
        type_ = cursor.type.get_canonical()
        if type_.kind.name == "POINTER":
            return self._value("", (cursor.spelling, cursor.type, cursor), "result", False)
        is_constant = type_.spelling.startswith("const ") and _is_flat(type_)
        certain = "constant" if is_constant else _number(type_)
        return Value(cursor.spelling, cursor.type.spelling, type_.get_size(), False, certain)


def _compilers_own_headers() -> list[str]:
    """Such as stddef.h, which libclang comes without."""
    command = [*shlex.split(os.environ.get("CC") or "cc"), "-print-file-name=include"]
    try:
        folder = subprocess.run(command, capture_output=True, text=True).stdout.strip()
    except OSError:
        raise InputError("describe needs a C compiler (apt install build-essential)") from None
    return ["-isystem", folder]


def _include(header: Path) -> str:
    if header.exists() and not header.is_file():
        raise InputError(f"--header: {header} is not a file")
    if header.is_file() and header.stat().st_size > MOST_HEADER_BYTES:
        raise InputError(f"{header}: larger than the limit of 16 MiB")
    if not str(header).isprintable() or set('">') & set(str(header)):
        raise InputError(f"--header: C cannot include a file named {str(header)[:80]!r}")
    return f'#include "{header.absolute()}"' if header.is_file() else f"#include <{header}>"


def _declarations(headers: Sequence[Path], flags: Sequence[str]) -> Iterator[Any]:
    from clang import cindex

    source = "".join(f"{_include(header)}\n" for header in headers)
    arguments = [*flags, "-D_LARGEFILE64_SOURCE", *_compilers_own_headers(), "-ferror-limit=1"]
    unit = cindex.Index.create().parse("headers.c", arguments, [("headers.c", source)])
    for problem in (each for each in unit.diagnostics if each.severity >= each.Error):
        file, line = problem.location.file, problem.location.line
        place = f"{file.name}:{line}" if file and file.name != "headers.c" else "--header"
        raise InputError(f"{place}: {problem.spelling} (see -I, -D, and a further --header)")
    yield from unit.cursor.get_children()


def _read(headers: Sequence[Path], flags: Sequence[str], wanted: Collection[str]) -> Header:
    reader = _Reader()
    for cursor in _declarations(headers, flags):
        if cursor.spelling not in wanted:
            continue
        if cursor.kind.name == "FUNCTION_DECL":
            reader.header.functions[cursor.spelling] = reader.call(
                cursor.spelling, cursor.type, cursor
            )
        elif cursor.kind.name == "VAR_DECL":
            reader.header.data[cursor.spelling] = reader.variable(cursor)
    return reader.finish()


def read_headers(headers: Sequence[Path], flags: Sequence[str], wanted: Collection[str]) -> Header:
    """Of the symbols in `wanted`, and the types that they use."""
    # Ctrl-C is raised in the main thread. Inside a callback of libclang's it would be lost, and
    # would cut a list of functions or fields short.
    with ThreadPoolExecutor(1) as worker:
        return worker.submit(_read, headers, flags, wanted).result()
