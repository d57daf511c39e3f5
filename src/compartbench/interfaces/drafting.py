"""Drafts a description from a library's headers and a file of notes."""

import json
import subprocess
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from compartbench.errors import InputError
from compartbench.interfaces.description import DescriptionFile, resolve
from compartbench.interfaces.exports import Exports, read_exports
from compartbench.interfaces.finding import FIND_LIBRARY, MOST_LIBRARY_BYTES
from compartbench.interfaces.headers import Declaration, Header, read_headers
from compartbench.interfaces.layouts import Layouts
from compartbench.interfaces.notes import NotesFile, Settler, read_notes
from compartbench.interfaces.terms import (
    UNSETTLED,
    Signature,
    Term,
    parse_fields,
    parse_signature,
    parse_term,
    show_fields,
)
from compartbench.interfaces.values import NUMBERS

TABLES = ("types", "structs", "callbacks", "data", "functions")
Key = tuple[str, str]


@dataclass(frozen=True)
class Entry:
    text: str

    terms: tuple[Term, ...] = ()
    # What is still to be settled, each as a line for the user.
    questions: tuple[str, ...] = ()


@dataclass(frozen=True)
class Draft:
    file: DescriptionFile
    # For each function or data symbol that is left out: why.
    questions: Mapping[str, Sequence[str]]
    # The described functions for which a failure stops the program.
    without_error: Sequence[str]
    # Exported, but in none of the headers.
    undeclared: Sequence[str]


def _library(reference: str) -> Exports:
    script = f'{FIND_LIBRARY}\necho "$path"; head -c {MOST_LIBRARY_BYTES} "$path"'
    name = f"./{reference}" if "/" not in reference and Path(reference).is_file() else reference
    done = subprocess.run(["/bin/sh", "-c", script, "sh", name], capture_output=True)
    path, _, content = done.stdout.partition(b"\n")
    if not path:
        raise InputError(
            f"there is no library '{reference[:80]}' here; give its soname or its path"
        )
    return read_exports(content, path.decode(errors="replace"))


def _entry(settler: Settler, declared: Declaration, table: str) -> Entry:
    values = [*declared.values, *([declared.result] if declared.result else [])]
    terms = []
    questions = [f"{declared.name}: {declared.obstacle}"] if declared.obstacle else []
    for index, value in enumerate(values):
        term, guess = settler.settled(declared, index), settler.guess(declared, index)
        terms.append(term or Term(UNSETTLED, label=value.name))
        if not term and not declared.obstacle:
            hint = f"; guess: {guess}" if guess else ""
            questions.append(f"{declared.name}.{value.name} ({value.c_type}){hint}")
    if table == "structs":
        return Entry(show_fields(tuple(terms)), tuple(terms), tuple(questions))
    result = replace(terms[-1], label="") if declared.result else Term("void")
    is_plain = not declared.result or declared.result.is_pointer or result.word in NUMBERS
    error = settler.error(declared) if table == "functions" and is_plain else None
    signature = Signature(tuple(terms[: len(declared.values)]), result, error)
    return Entry(str(signature), tuple(terms), tuple(questions))


def _written_out(table: str, text: str) -> Entry:
    if table in ("types", "data"):
        return Entry(text, (parse_term(text),))
    if table == "structs":
        return Entry(text, parse_fields(text))
    signature = parse_signature(text)
    return Entry(text, (*signature.parameters, signature.result))


def _entries(header: Header, given: NotesFile, settler: Settler) -> dict[Key, Entry]:
    entries = {}
    for table in ("structs", "callbacks", "functions"):
        for name, declared in getattr(header, table).items():
            entries[table, name] = _entry(settler, declared, table)
    for name, value in header.data.items():
        question = () if value.certain else (f"{name} ({value.c_type}): describe it in [data]",)
        entries["data", name] = Entry(value.certain or UNSETTLED, (), question)
    for table in TABLES:
        for name, text in getattr(given, table).items():
            try:
                entries[table, name] = _written_out(table, text)
            except ValueError as error:
                raise ValueError(f"{table}.{name}: {error}") from None
    return entries


def _needs(key: Key, entries: Mapping[Key, Entry], given: NotesFile) -> list[Key]:
    """It and all that it names. A handle shows its struct only if the notes spell that out."""
    found = [key]
    for each in found:
        terms = [inner for term in entries[each].terms for inner in term.walk()]
        hidden = {id(t.arguments[0]) for t in terms if t.word == "handle" and t.arguments}
        for term in terms:
            if id(term) not in hidden or term.word in given.structs:
                named = ((table, term.word) for table in TABLES[:3])
                found += [other for other in named if other in entries and other not in found]
    return found


def _file(library: str, keys: Sequence[Key], entries: Mapping[Key, Entry]) -> DescriptionFile:
    tables = {t: {name: entries[t, name].text for own, name in keys if own == t} for t in TABLES}
    return DescriptionFile.model_validate({"library": library, **tables})


def _misfits(file: DescriptionFile, header: Header, given: NotesFile) -> Iterator[str]:
    """Where the description would lay memory out otherwise than the compiler does."""
    structs = {name: parse_fields(text) for name, text in file.structs.items()}
    aliases = {name: parse_term(text) for name, text in file.types.items()}
    layouts = Layouts(aliases, structs)
    for name in structs.keys() & header.structs.keys():
        offsets, size, _ = layouts.layout(name)
        declared = header.structs[name]
        is_moved = name not in given.structs and offsets != [v.offset for v in declared.values]
        if is_moved or size != declared.size:
            yield f"{name}: its {declared.size} bytes are laid out otherwise in the header"
    for name, text in file.functions.items():
        count = len(parse_signature(text).parameters)
        call = header.functions.get(name)
        if call and not call.obstacle and count != len(call.values):
            yield f"{name}: it has {len(call.values)} parameters, not {count}"


def _questions(
    keys: Sequence[Key], entries: Mapping[Key, Entry], header: Header, given: NotesFile
) -> list[str]:
    if questions := [question for key in keys for question in entries[key].questions]:
        return questions
    try:
        file = _file("library", keys, entries)
        resolve(file)
        return list(_misfits(file, header, given))
    except ValueError as error:
        return [str(error).removeprefix("functions.")]


def draft(
    library: str, headers: Sequence[Path], flags: Sequence[str], notes_path: Path | None
) -> Draft:
    given, notes = read_notes(notes_path)
    exports = _library(library)
    exported = {symbol.name for symbol in exports.symbols}
    header = read_headers(headers, flags, exported)
    if not header.functions and not given.functions:
        raise InputError(f"{headers[-1]} declares none of the functions of {exports.soname}")
    for name in (given.functions.keys() | given.data.keys()) - exported:
        raise InputError(f"{notes_path}: {exports.soname} has no symbol named {name}")
    settler = Settler(notes, [*given.types, *given.structs, *header.structs])
    try:
        entries = _entries(header, given, settler)
    except ValueError as error:
        raise InputError(f"{notes_path}: {error}") from None
    for unused in settler.unused:
        raise InputError(
            f'{notes_path}: values."{unused}" fits nothing. Check the names in it, '
            "and that it gives a pointer for a pointer and a number of the same size for a number"
        )

    kept: dict[Key, None] = {}
    questions = {}
    for key in (each for each in entries if each[0] in ("data", "functions")):
        keys = _needs(key, entries, given)
        if asked := _questions(keys, entries, header, given):
            questions[key[1]] = asked
        else:
            kept |= dict.fromkeys(keys)
    is_local = "/" in library or Path(library).is_file()
    name = str(Path(library).absolute()) if is_local else exports.soname
    settings = given.model_dump(include={"stateless", "timeout", "signs"}, exclude_unset=True)
    table_of = {name: "functions" if name in header.functions else "data" for name in questions}
    unsettled = {n: entries.get((t, n), Entry(UNSETTLED)).text for n, t in table_of.items()}
    file = _file(name, list(kept), entries).model_copy(update={**settings, "unsettled": unsettled})
    try:
        without_error = [call.name for call in resolve(file).functions if call.error is None]
    except ValueError as error:
        raise InputError(f"{exports.soname}: {error}") from None
    undeclared = sorted(exported - {*file.functions, *file.data, *questions})
    return Draft(file, questions, [n for n in without_error if n in file.functions], undeclared)


def draft_text(drafted: Draft) -> str:
    file = drafted.file
    settings = file.model_dump(include={"library", "stateless", "timeout", "signs"})
    lines = [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in settings.items()]
    for table in TABLES:
        entries = getattr(file, table)
        lines += ["", f"[{table}]"] if entries else []
        lines += [
            f"{name} = {json.dumps(' '.join(text.split()))}" for name, text in entries.items()
        ]
    if file.unsettled:
        lines += ["", "# A call to one of these stops the program. Settle them in the notes."]
        lines.append("[unsettled]")
    for name, text in file.unsettled.items():
        lines += [f"# {textwrap.shorten(each, 300)}" for each in drafted.questions[name][:20]]
        lines.append(f"{name} = {json.dumps(text)}")
    return "\n".join(lines) + "\n"
