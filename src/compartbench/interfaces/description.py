"""Reads the description of a real library. docs/descriptions.md is the reference."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, TypeVar

from pydantic import Field

from compartbench.definitions import PACKAGE, Definition, OneOrMore, Seconds, read_toml, validate
from compartbench.errors import InputError
from compartbench.interfaces.functions import BUFFERS, Function
from compartbench.interfaces.resolving import Resolver
from compartbench.interfaces.terms import (
    UNSETTLED,
    Signature,
    Term,
    parse_fields,
    parse_signature,
    parse_term,
)
from compartbench.interfaces.values import NUMBERS, WORD, Call, Description, Type, short_name

SHIPPED = PACKAGE / "interfaces" / "descriptions"
# As in native/dropin/tables.h.
MOST_WORDS = 40
# The function that fetches the variables when the stand-in is loaded.
LOADING = "(loading)"
Symbol = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]{0,199}$")]
Entries = Annotated[dict[Symbol, str], Field(max_length=5000)]
Parsed = TypeVar("Parsed")


class DescriptionFile(Definition):
    library: Annotated[str, Field(pattern=r"^[^\x00-\x1f]{1,1000}$")]
    stateless: bool = False
    timeout: Annotated[Seconds, Field(gt=0, le=1e8)] = 60
    signs: OneOrMore[Annotated[str, Field(pattern=r"^[^\x00-\x1f]{8,200}$")]] = []
    types: Entries = {}
    structs: Entries = {}
    callbacks: Entries = {}
    data: Entries = {}
    functions: Entries = {}
    # What `describe` could not settle. It is only for people to read.
    unsettled: dict[str, str] = {}


def _each(
    table: str, entries: Mapping[str, str], read: Callable[[str, str], Parsed]
) -> dict[str, Parsed]:
    found = {}
    for name, text in entries.items():
        try:
            found[name] = read(name, text)
        except ValueError as error:
            cause = str(error)
            if f"'{UNSETTLED}'" in cause:
                cause = f"{cause.partition('unknown')[0]}replace the {UNSETTLED} with a type"
            raise ValueError(f"{table}.{name}: {cause}") from None
    return found


def _error(signature: Signature, result: Type | None) -> int | str | None:
    if not (error := signature.error):
        return None
    is_text = error.word[0] in "'\""
    if result is None:
        fits = error.word == "return"
    elif result.kind == "NUMBER":
        fits = error.is_number and (result.passed_as[0] != "f" or error.number == 0)
    else:
        fits = error.word.lower() == "null" or (is_text and "TERMINATED" in result.flags)
        fits &= result.passed_as != "struct"
    if not fits:
        raise ValueError(
            f"else {error}: give a number for a number, null for a pointer, "
            "a quoted text for a string, or return where there is no result"
        )
    return error.word[1:-1] if is_text else error.number if error.is_number else 0


def _answer(signature: Signature, parameters: Sequence[Type]) -> tuple[int, int, int] | None:
    if not (rule := signature.answer):
        return None
    names = [each.label for each in signature.parameters]
    if rule.word == "within" and len(rule.arguments) == 3 and rule.arguments[0].word in names:
        index = names.index(rule.arguments[0].word)
        if parameters[index].kind == "NUMBER" and signature.result.word in NUMBERS:
            return index, rule.arguments[1].number, rule.arguments[2].number
    raise ValueError("after 'is' comes within(PARAMETER, LEAST, MOST), for numbers")


class _Calls:
    def __init__(self, resolver: Resolver, structs: Mapping[str, object]) -> None:
        self._resolver, self._structs = resolver, structs

    def _passed(self, term: Term, is_result: bool) -> Term:
        """A struct that is passed by value travels as a pointer to it."""
        if self._resolver.expanded(term).word in self._structs:
            return Term("writes" if is_result else "reads", (replace(term, label=""),))
        if self._resolver.measure(term)[0] > WORD or term.word in ("array", "state"):
            raise ValueError(f"{term.label or 'result'}: {term} can only be a field of a struct")
        return Term("given", (term,)) if is_result else term

    def _typed(self, type_: Type, term: Term) -> Type:
        if self._resolver.expanded(term).word not in self._structs:
            return type_
        if not type_.target or any(each.type.kind != "NUMBER" for each in type_.target.fields):
            raise ValueError(f"{term}: a struct that is passed by value holds only numbers")
        return replace(type_, passed_as="struct")

    def call(
        self, name: str, signature: Signature, variables: Mapping[str, Term], is_callback: bool
    ) -> Call:
        terms = {each.label: each for each in signature.parameters}
        if len(terms) < len(signature.parameters) or "result" in terms:
            raise ValueError("each parameter needs a name of its own, other than 'result'")
        members = {}
        for index, (label, term) in enumerate(terms.items(), 1):
            try:
                members[label] = (WORD * index, self._passed(term, False))
            except ValueError as error:
                raise ValueError(f"{label}: {error}") from None
        for symbol, term in variables.items():
            members[f"&{symbol}"] = (WORD * (len(members) + 1), term)
        if (count := len(members) + 1) > MOST_WORDS:
            raise ValueError(f"parameters and variables together are limited to {MOST_WORDS - 1}")
        if signature.result.word != "void":
            members["result"] = (0, self._passed(signature.result, True))
        fields = [
            replace(f, type=replace(f.type, flags=f.type.flags | {"VARIABLE"}, name=f.name[1:]))
            if f.name[0] == "&"
            else f
            for f in self._resolver.fields(members, from_library=is_callback)
        ]
        types = {each.name: each.type for each in fields}
        parameters = tuple(self._typed(types[label], term) for label, term in terms.items())
        result = self._typed(types["result"], signature.result) if "result" in types else None
        if signature.is_pure and not _can_be_pure(parameters, result):
            raise ValueError("a pure function takes at most one number, and gives no struct")
        takes_callback = any(each.kind == "CALLBACK" for each in parameters)
        record = Type(
            "RECORD", WORD * count, fields=fields, count=len(fields), number=takes_callback
        )
        failure, answer = _error(signature, result), _answer(signature, parameters)
        return Call(name, record, parameters, result, failure, signature.is_pure, answer)


def _can_be_pure(parameters: Sequence[Type], result: Type | None) -> bool:
    kinds = [each.kind for each in parameters]
    gives_value = result and result.kind in ("NUMBER", "POINTER") and result.passed_as != "struct"
    return kinds in ([], ["NUMBER"]) and bool(gives_value)


def _variable(term: Term) -> Term:
    """The program may set a number. Anything else only the library does."""
    is_plain = all(t.word in (*NUMBERS, "array") or t.is_number for t in term.walk())
    return Term("updates" if is_plain else "writes", (term,))


def resolve(file: DescriptionFile) -> Description:
    structs = _each("structs", file.structs, lambda _, text: parse_fields(text))
    aliases = _each("types", file.types, lambda _, text: parse_term(text))
    data = _each("data", file.data, lambda _, text: parse_term(text))
    resolver = Resolver(aliases, structs, list(file.callbacks))
    _each("structs", file.structs, lambda name, _: resolver.layout(name))
    calls = _Calls(resolver, structs)
    variables = {name: term for name, term in data.items() if term.word.lower() != "constant"}
    _each("data", dict.fromkeys(variables, ""), lambda name, _: resolver.measure(data[name]))
    synced = {name: _variable(term) for name, term in variables.items()}
    callbacks = _each(
        "callbacks", file.callbacks, lambda n, text: calls.call(n, parse_signature(text), {}, True)
    )
    functions = _each(
        "functions", file.functions, lambda n, t: calls.call(n, parse_signature(t), synced, False)
    )
    if variables:
        fetched = {name: Term("writes", (term,)) for name, term in variables.items()}
        functions[LOADING] = calls.call(LOADING, Signature(()), fetched, False)
    return Description(
        file.library,
        tuple(functions.values()),
        tuple(callbacks.values()),
        tuple(variables),
        tuple(name for name in data if name not in variables),
        file.stateless and not variables,
        file.timeout,
        tuple(file.signs),
    )


def read_description(path: Path) -> Description:
    file = validate(DescriptionFile, read_toml(path), path)
    if not file.functions:
        raise InputError(f"{path}: it describes no function")
    if "/" in file.library:
        file = file.model_copy(update={"library": str(path.parent.absolute() / file.library)})
    try:
        return resolve(file)
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None


def shipped() -> dict[str, Path]:
    return {path.stem: path for path in sorted(SHIPPED.glob("*.toml"))}


def find_description(reference: str, base: Path = Path()) -> Path:
    """`libz`, `libz.so.1`, `z` or `zlib`; or a file."""
    if reference.lower().endswith(".toml") or ("/" in reference and ".so" not in reference):
        return (base / reference).absolute()
    name = short_name(reference).lower()
    for known, path in shipped().items():
        if name in (known, known.removeprefix("lib"), f"{known.removeprefix('lib')}lib"):
            return path
    raise InputError(
        f"there is no description of '{reference[:80]}'. These come with compartbench: "
        f"{', '.join(shipped())}. For another, draft one with `compartbench describe`, "
        "and give its file."
    )


def pin_description(reference: str, base: Path = Path()) -> str:
    """A reference that means the same from any working directory."""
    path = find_description(reference, base)
    return path.stem if path.parent == SHIPPED else str(path)


def load_description(reference: str) -> Description:
    return read_description(find_description(reference))


def description_of(library: str, functions: Sequence[Function]) -> Description:
    """For a workload's own library. A failure gives 0, which its harness learns of separately."""
    entries = {}
    for function in functions:
        parameters = []
        for index, kind in enumerate(function.parameters):
            if kind in BUFFERS:
                way = "reads" if kind == "in" else "updates"
                parameters += [f"a{index}: {way}(u8, n{index})", f"n{index}: u64"]
            else:
                parameters.append(f"a{index}: {kind}")
        ending = f"-> {function.result} else 0" if function.returns_value else "else return"
        entries[function.name] = f"({', '.join(parameters)}) {ending}"
    return resolve(DescriptionFile(library=library, functions=entries))
