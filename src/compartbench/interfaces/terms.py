"""The syntax of a description's entries, such as `(data: reads(u8, size), size: u32) -> i32`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

MOST_CHARACTERS = 8000
MOST_DEPTH = 12
UNSETTLED = "?"
_TOKEN = re.compile(r"\s*(->|-?\w[\w.]*|'[^']*'|\"[^\"]*\"|\S)", re.ASCII)


@dataclass(frozen=True)
class Term:
    """A word, a number or a quoted text, with any arguments. A product's word is `*`."""

    word: str
    arguments: tuple["Term", ...] = ()
    # The name before its `=` or `:`.
    label: str = ""

    def __str__(self) -> str:
        if self.word == "*":
            return " * ".join(map(str, self.arguments))
        inner = ", ".join(f"{a.label}={a}" if a.label else str(a) for a in self.arguments)
        return f"{self.word}({inner})" if inner else self.word

    def walk(self) -> Iterator["Term"]:
        yield self
        for argument in self.arguments:
            yield from argument.walk()

    @property
    def is_number(self) -> bool:
        return self.word.lstrip("-")[:1].isdigit()

    @property
    def number(self) -> int:
        try:
            value = int(self.word[:40], 0)
        except ValueError:
            raise ValueError(f"'{self.word[:40]}' is not a whole number") from None
        if not -(2**63) <= value < 2**64:
            raise ValueError(f"{self.word[:40]} does not fit in 64 bits")
        return value


@dataclass(frozen=True)
class Signature:
    parameters: tuple[Term, ...]
    result: Term = Term("void")
    # What a call gives when the library fails.
    error: Term | None = None
    is_pure: bool = False
    # A rule that answers it with no call at all.
    answer: Term | None = None

    def __str__(self) -> str:
        words = [f"({show_fields(self.parameters)})"]
        words += [f"-> {self.result}"] if self.result.word != "void" else []
        words += ["pure"] if self.is_pure else []
        words += [f"is {self.answer}"] if self.answer else []
        return " ".join([*words, *([f"else {self.error}"] if self.error else [])])


def show_fields(fields: tuple[Term, ...]) -> str:
    return ", ".join(f"{field.label}: {field}" for field in fields)


class _Parser:
    def __init__(self, text: str) -> None:
        if len(text) > MOST_CHARACTERS:
            raise ValueError(f"it is longer than the limit of {MOST_CHARACTERS:,} characters")
        self._tokens = _TOKEN.findall(text.replace("\N{NO-BREAK SPACE}", " ").strip())[::-1]

    def peek(self, ahead: int = 1) -> str:
        return str(self._tokens[-ahead]) if len(self._tokens) >= ahead else ""

    def takes(self, token: str) -> bool:
        found = self.peek().lower() == token
        if found and token:
            self._tokens.pop()
        return found

    def _fault(self, wanted: str) -> ValueError:
        found = f"'{self.peek()[:40]}'" if self.peek() else "the end"
        return ValueError(f"expected {wanted}, not {found}")

    def expect(self, token: str) -> None:
        if not self.takes(token):
            raise self._fault(f"'{token}'" if token else "the end")

    def _word(self) -> str:
        if not re.match(r"-?\w|['\"].|\?", self.peek(), re.ASCII):
            raise self._fault("a name or a number")
        return str(self._tokens.pop())

    def term(self, depth: int = 0, label: str = "") -> Term:
        if depth > MOST_DEPTH:
            raise ValueError(f"it is nested more than {MOST_DEPTH} deep")
        word = self._word()
        if self.takes("*"):
            return Term("*", (Term(word), Term(self._word())), label)
        return Term(word, self.terms("=", ")", depth + 1) if self.takes("(") else (), label)

    def terms(self, sign: str, end: str, depth: int = 0) -> tuple[Term, ...]:
        """After `:`, each must have a name."""
        found = []
        while not self.takes(end):
            label = ""
            if sign == ":" or self.peek(2) == sign:
                label = self._word()
                self.expect(sign)
            found.append(self.term(depth, label))
            if self.peek() != end and not self.takes(","):
                raise self._fault(f"',' or '{end}'" if end else "','")
        return tuple(found)


def parse_term(text: str) -> Term:
    parser = _Parser(text)
    term = parser.term()
    parser.expect("")
    return term


def parse_fields(text: str) -> tuple[Term, ...]:
    return _Parser(text).terms(":", "")


def parse_signature(text: str) -> Signature:
    parser = _Parser(text)
    parser.expect("(")
    parameters = parser.terms(":", ")")
    result = parser.term() if parser.takes("->") else Term("void")
    is_pure = parser.takes("pure")
    answer = parser.term() if parser.takes("is") else None
    error = parser.term() if parser.takes("else") else None
    parser.expect("")
    return Signature(parameters, result, error, is_pure, answer)
