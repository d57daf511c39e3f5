"""The words that a description's types are made of, and what each takes."""

from dataclasses import dataclass

from compartbench.errors import unknown
from compartbench.interfaces.terms import Term
from compartbench.interfaces.values import NUMBERS

POINTERS = {"reads": {"READS"}, "writes": {"WRITES"}, "updates": {"READS", "WRITES"}}
_MARKS = {"optional", "owned", "kept", "brief"}
_STREAM = {"moves", "rarely", "starts", "ends"}
_POINTER = (
    1,
    2,
    _MARKS | _STREAM | {"clipped", "remember"},
    {"used", "until", "step", "error", "like"},
)
# For each word: the fewest and most plain arguments, its marks, and its named arguments.
VOCABULARY: dict[str, tuple[int, int, set[str], set[str]]] = {
    **dict.fromkeys(
        NUMBERS, (0, 0, {"total", "consumed", "fixed", "remember", "filled"}, {"least", "most"})
    ),
    **dict.fromkeys(POINTERS, _POINTER),
    **dict.fromkeys(("consumes", "fills"), (1, 1, set(), {"at"})),
    **dict.fromkeys(("state", "released", "allocator"), (0, 0, set(), set())),
    **dict.fromkeys(("scratch", "room", "inside", "given"), (1, 1, set(), set())),
    **dict.fromkeys(("descriptor", "file"), (0, 0, {"owned", "kept", "brief"}, set())),
    "string": (0, 0, _MARKS, set()),
    "ignored": (0, 1, set(), set()),
    "array": (2, 2, set(), set()),
    "choice": (2, 100, set(), set()),
    "handle": (1, 1, {"new", "borrowed", "ends", "resets", "optional", "as_cookie"}, set()),
    "cookie": (0, 1, {"optional", "kept", "brief"}, set()),
    "callback": (1, 1, {"kept", "brief"}, set()),
    "path": (0, 1, {"brief"}, set()),
}


@dataclass(frozen=True)
class Parts:
    word: str
    plain: list[Term]
    marks: frozenset[str]
    named: dict[str, Term]


def parts_of(term: Term) -> Parts:
    word = term.word.lower()
    fewest, most, marks, names = VOCABULARY[word]
    unnamed = [each for each in term.arguments if not each.label]
    plain = unnamed[:fewest] + [each for each in unnamed[fewest:] if each.word not in marks]
    if len(plain) > most and marks and not plain[-1].arguments:
        raise ValueError(f"{word}: {unknown('mark', plain[-1].word, marks)}")
    if not fewest <= len(plain) <= most:
        wanted = f"{fewest}" if fewest == most else f"{fewest} to {most}"
        raise ValueError(f"{word} takes {wanted} arguments, not {len(plain)}")
    named = {each.label: each for each in term.arguments if each.label}
    for name in named.keys() - names:
        raise ValueError(f"{word}: {unknown('option', name, names)}")
    found = frozenset(each.word.upper() for each in unnamed[fewest:] if each.word in marks)
    return Parts(word, plain, found, named)
