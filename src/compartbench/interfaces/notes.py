"""A file of notes, which settles what a header cannot tell. docs/isolating.md is the reference."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field

from compartbench.definitions import OneOrMore, read_toml, validate
from compartbench.errors import InputError
from compartbench.interfaces.description import DescriptionFile
from compartbench.interfaces.headers import Declaration, Value
from compartbench.interfaces.terms import Term, parse_term
from compartbench.interfaces.values import NUMBERS
from compartbench.interfaces.vocabulary import POINTERS, VOCABULARY

GUESS, ELSE = "guess", "else"
_OF_NUMBERS = (*NUMBERS, "descriptor")
_LENGTH_OPTIONS = ("used", "at", "like", "most")
_NAMES_FIRST = ("consumes", "fills", "scratch", "room", "inside", "path", "choice")


def _flattened(table: object) -> object:
    """TOML reads an unquoted `deflate.strm = ..` as a table inside a table."""
    if not isinstance(table, dict):
        return table
    flat: dict[str, object] = {}
    for key, value in table.items():
        inner = value if isinstance(value, dict) else {"": value}
        flat |= {f"{key}.{name}".removesuffix("."): each for name, each in inner.items()}
    return flat


class NotesFile(DescriptionFile):
    library: str = ""
    values: Annotated[
        dict[str, OneOrMore[str | int]], BeforeValidator(_flattened), Field(max_length=2000)
    ] = {}


@dataclass(frozen=True)
class Note:
    key: str
    owner: str
    part: str
    # The first that fits is taken. A word after `+` is a mark to add.
    choices: tuple[Term, ...]
    adds: bool

    @property
    def is_exact(self) -> bool:
        return not set("*?[(") & set(self.key)

    def names(self, owner: str, value: Value, position: int) -> bool:
        if not fnmatchcase(owner, self.owner):
            return False
        if self.part.startswith("("):
            return self.part[1:-1].replace(" ", "") == value.c_type.replace(" ", "")
        return self.part == str(position) or fnmatchcase(value.name, self.part)


def _note(key: str, texts: Sequence[str | int]) -> Note:
    owner, dot, part = key.strip().partition(".")
    if not (owner and dot and part and texts) or len(key) > 300:
        raise ValueError('write it as "FUNCTION.PARAMETER" = "TYPE"')
    words = [str(text).strip() for text in texts]
    choices = tuple(parse_term(word.removeprefix("+")) for word in words)
    return Note(key, owner, part, choices, words[0].startswith("+"))


def read_notes(path: Path | None) -> tuple[NotesFile, list[Note]]:
    file = validate(NotesFile, read_toml(path), path) if path else NotesFile()
    notes = []
    for key, texts in file.values.items():
        try:
            notes.append(_note(key, texts))
        except ValueError as error:
            raise InputError(f'{path}: values."{key[:80]}": {error}') from None
    return file, notes


def _names_used(term: Term) -> Iterator[str]:
    """The other parameters or fields that it refers to."""
    for each in term.walk():
        plain = [argument for argument in each.arguments if not argument.label]
        marks = VOCABULARY.get(each.word, (0, 0, set[str]()))[2]
        found = plain[1:] if each.word in POINTERS else []
        found += plain[:1] if each.word in _NAMES_FIRST else []
        found += [argument for argument in each.arguments if argument.label in _LENGTH_OPTIONS]
        for word in (inner for argument in found for inner in argument.walk()):
            if not word.is_number and word.word not in (*marks, "*", "text", "remembered"):
                yield word.word.partition(".")[0]


def _with_neighbours(term: Term, names: Sequence[str], index: int) -> Term:
    neighbours = {"next": index + 1, "previous": index - 1}
    at = neighbours.get(term.word, -1) if term.word not in names else -1
    arguments = tuple(_with_neighbours(each, names, index) for each in term.arguments)
    return Term(names[at] if 0 <= at < len(names) else term.word, arguments, term.label)


def _with_mark(term: Term | None, mark: str) -> Term | None:
    if not term or mark not in VOCABULARY.get(term.word, (0, 0, ()))[2]:
        return None
    kept = [each for each in term.arguments if (each.word, mark) != ("borrowed", "new")]
    return replace(term, arguments=(*kept, Term(mark)))


def _fits(term: Term, value: Value, siblings: Sequence[Value], aliases: Collection[str]) -> bool:
    bare = term.arguments[0] if term.word == "given" and term.arguments else term
    if bare.word in _OF_NUMBERS:
        is_alike = not value.is_pointer and NUMBERS.get(bare.word, 4) == value.size
    else:
        is_alike = value.is_pointer or bare.word in ("ignored", "array", *aliases)
    return is_alike and set(_names_used(term)) <= {each.name for each in siblings}


class Settler:
    """Applies notes, of which later ones win, and remembers which of them were of any use."""

    def __init__(self, notes: Sequence[Note], aliases: Collection[str]) -> None:
        self._notes, self._aliases = notes, aliases
        self.unused = {note.key: note for note in notes}

    def guess(self, owner: Declaration, index: int) -> Term | None:
        value = [*owner.values, owner.result][index]
        names = [each.name for each in owner.values]
        return (
            _with_neighbours(parse_term(value.guess), names, index)
            if value and value.guess
            else None
        )

    def settled(self, owner: Declaration, index: int) -> Term | None:
        """The type of one of its values or, after them, of its result."""
        siblings = [*owner.values, *([owner.result] if owner.result else [])]
        value, names = siblings[index], [each.name for each in owner.values]
        term = parse_term(value.certain) if value.certain else None
        position = index + 1 if index < len(names) else -1
        for note in self._notes:
            if note.part == ELSE or not note.names(owner.name, value, position):
                continue
            for choice in note.choices:
                if note.adds:
                    found = _with_mark(term, choice.word)
                elif choice.word == GUESS:
                    found = term or self.guess(owner, index)
                else:
                    found = _with_neighbours(choice, names, index)
                    found = found if _fits(found, value, siblings, self._aliases) else None
                if found:
                    term = found
                    self.unused.pop(note.key, None)
                    break
        return replace(term, label=value.name) if term else None

    def error(self, owner: Declaration) -> Term | None:
        wanted = "pointer" if owner.result and owner.result.is_pointer else "number"
        found = None
        for note in (each for each in self._notes if each.part == ELSE):
            for choice in note.choices if fnmatchcase(owner.name, note.owner) else ():
                kind = "number" if choice.is_number else "pointer"
                if (choice.word == "return") == (not owner.result) and (
                    not owner.result or kind == wanted
                ):
                    found = choice
                    self.unused.pop(note.key, None)
                    break
        return found
