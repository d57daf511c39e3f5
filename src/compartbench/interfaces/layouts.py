"""The sizes of a description's types, and where the fields of its structs lie."""

from collections.abc import Mapping, Sequence

from compartbench.errors import unknown
from compartbench.interfaces.terms import Term
from compartbench.interfaces.values import NUMBERS, WORD
from compartbench.interfaces.vocabulary import VOCABULARY, parts_of

MOST_NESTING = 40
MOST_STRUCT_BYTES = 1 << 20


class Layouts:
    def __init__(self, aliases: Mapping[str, Term], structs: Mapping[str, Sequence[Term]]) -> None:
        self._aliases, self._structs = aliases, structs
        self._layouts: dict[str, tuple[list[int], int, int]] = {}
        self._depth = 0

    def _enter(self) -> None:
        self._depth += 1
        if self._depth > MOST_NESTING:
            self._depth = 0
            raise ValueError(f"a type holds itself, or is nested more than {MOST_NESTING} deep")

    def expanded(self, term: Term) -> Term:
        """An alias takes further marks, as in `parser(ends)`."""
        for _ in range(MOST_NESTING):
            if term.word not in self._aliases:
                if term.word not in self._structs and term.word.lower() not in VOCABULARY:
                    known = [*VOCABULARY, *self._structs, *self._aliases]
                    raise ValueError(unknown("type", term.word, known))
                return term
            meant = self._aliases[term.word]
            term = Term(meant.word, (*meant.arguments, *term.arguments), term.label)
        raise ValueError(f"the type '{term.word}' is defined by itself")

    def measure(self, term: Term) -> tuple[int, int]:
        """Its size and alignment, as C has them on a 64-bit machine."""
        term = self.expanded(term)
        if term.word in self._structs:
            return self.layout(term.word)[1:]
        parts = parts_of(term)
        if parts.word in ("array", "given"):
            self._enter()
            size, alignment = self.measure(parts.plain[0])
            self._depth -= 1
            size *= parts.plain[1].number if parts.word == "array" else 1
        elif parts.word == "ignored" and parts.plain:
            size, alignment = parts.plain[0].number, 1
        else:
            size = alignment = NUMBERS.get(parts.word, 4 if parts.word == "descriptor" else WORD)
        if not 0 < size <= MOST_STRUCT_BYTES:
            raise ValueError(f"{term}: a size is between 1 byte and 1 MiB")
        return size, alignment

    def layout(self, struct: str) -> tuple[list[int], int, int]:
        """The offsets of its fields, its size and its alignment."""
        if struct not in self._layouts:
            self._enter()
            offsets, end, widest = [], 0, 1
            for size, alignment in map(self.measure, self._structs[struct]):
                offsets.append(end + -end % alignment)
                end, widest = offsets[-1] + size, max(widest, alignment)
            self._depth -= 1
            if not 0 < end <= MOST_STRUCT_BYTES:
                raise ValueError(f"{struct}: a size is between 1 byte and 1 MiB")
            self._layouts[struct] = offsets, end + -end % widest, widest
        return self._layouts[struct]

    def _members(self, struct: str) -> dict[str, tuple[int, Term]]:
        pairs = zip(self.layout(struct)[0], self._structs[struct], strict=True)
        return {term.label: (offset, term) for offset, term in pairs}

    def _bare(self, term: Term) -> Term:
        term = self.expanded(term)
        return self.expanded(parts_of(term).plain[0]) if term.word == "given" else term

    def _is_flat(self, term: Term) -> bool:
        term = self._bare(term)
        if term.word in self._structs:
            return all(map(self._is_flat, self._structs[term.word]))
        if term.word == "array":
            return self._is_flat(term.arguments[0])
        return term.word in (*NUMBERS, "ignored")

    def _state_of(self, term: Term) -> int | None:
        word = self.expanded(term).word
        members = self._members(word).values() if word in self._structs else ()
        return next((at for at, each in members if self.expanded(each).word == "state"), None)
