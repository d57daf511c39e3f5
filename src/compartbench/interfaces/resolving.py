"""Turns the terms of a description into types: finds each length, and orders what travels."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from compartbench.errors import unknown
from compartbench.interfaces.layouts import Layouts
from compartbench.interfaces.terms import Term
from compartbench.interfaces.values import NUMBERS, WORD, Amount, Field, Type
from compartbench.interfaces.vocabulary import POINTERS, Parts, parts_of

_SIMPLE = {"state": "STATE", "released": "RELEASED", "allocator": "IGNORED", "file": "STREAM"}
_ONLY_FROM_PROGRAM = {"consumes", "fills", "state", "released", "scratch", "callback"}
_ONLY_FROM_PROGRAM |= {"descriptor", "file", "path"}


@dataclass(frozen=True)
class Scope:
    """The record that a value lies in, and which way it travels."""

    siblings: Mapping[str, tuple[int, Term]]
    from_library: bool
    done: Mapping[str, Type]


def _signed(value: int) -> int:
    return value - 2**64 if value >= 2**63 else value


def _depends(type_: Type) -> bool:
    amounts = (type_.length, type_.times, None if "STATEFUL" in type_.flags else type_.used)
    if any(each and each.source in ("BESIDE", "BEHIND") for each in amounts):
        return True
    return type_.kind in ("POINTER", "ARRAY") and bool(type_.target and _depends(type_.target))


def _turn(field: Field) -> int:
    """Handles come first, since they own the rest; a value comes after its length."""
    type_ = field.type
    if "TOTAL" in type_.flags or type_.kind in ("INSIDE", "STATE"):
        return 4 if type_.kind == "STATE" else 3
    if _depends(type_):
        return 2
    return 0 if type_.kind in ("HANDLE", "NUMBER") or "STATEFUL" in type_.flags else 1


def _with_fixed_lengths(fields: Sequence[Field]) -> list[Field]:
    """The library may not change the length of a buffer of the program's."""
    amounts = (
        amount
        for field in fields
        if "GIVEN" not in field.type.flags
        for amount in (field.type.length, field.type.times)
    )
    lengths = {each.offset for each in amounts if each and each.source == "BESIDE"}
    return [
        replace(each, type=replace(each.type, flags=each.type.flags | {"FIXED"}))
        if each.offset in lengths and each.type.kind == "NUMBER"
        else each
        for each in fields
    ]


class Resolver(Layouts):
    def __init__(
        self,
        aliases: Mapping[str, Term],
        structs: Mapping[str, Sequence[Term]],
        callbacks: Sequence[str],
    ) -> None:
        super().__init__(aliases, structs)
        self._callbacks = list(callbacks)
        self._records: dict[tuple[str, bool], Type] = {}
        self._numbers: dict[str, int] = {}

    def _sibling(self, name: str, scope: Scope) -> tuple[int, Term]:
        if name not in scope.siblings:
            raise ValueError(unknown("name", name, scope.siblings))
        return scope.siblings[name][0], self._bare(scope.siblings[name][1])

    def _amount(self, term: Term, scope: Scope) -> Amount:
        if term.is_number:
            if not 0 <= term.number < 2**32:
                raise ValueError(f"{term} cannot be a length")
            return Amount("CONSTANT", offset=term.number)
        if term.word in ("remembered", "text") and term.word not in scope.siblings:
            return Amount(term.word.upper())
        name, _, member = term.word.partition(".")
        (offset, found), source, inner = self._sibling(name, scope), "BESIDE", 0
        if found.word in POINTERS:
            source, found = "BEHIND", self._bare(parts_of(found).plain[0])
        if member and source == "BEHIND" and found.word in self._structs:
            inner, found = self._sibling(member, replace(scope, siblings=self._members(found.word)))
        if found.word not in NUMBERS or found.word[0] == "f":
            raise ValueError(f"{term} is no whole number, so it cannot be a length")
        return Amount(source, NUMBERS[found.word], found.word[0] == "i", offset, inner)

    def _lengths(self, term: Term, scope: Scope) -> tuple[Amount, Amount | None]:
        if term.word == "*":
            count, times = term.arguments
            return self._amount(count, scope), self._amount(times, scope)
        if term.word == "text" and "text" not in scope.siblings:
            raise ValueError("only used= can be 'text'")
        return self._amount(term, scope), None

    def fields(
        self, members: Mapping[str, tuple[int, Term]], from_library: bool
    ) -> Iterator[Field]:
        """In the order in which they travel."""
        done: dict[str, Type] = {}
        scope = Scope(members, from_library, done)
        for name in sorted(members, key=lambda each: "inside(" in str(members[each][1])):
            try:
                done[name] = self.resolve(members[name][1], scope)
            except ValueError as error:
                raise ValueError(f"{name}: {error}") from None
        found = [Field(name, offset, done[name]) for name, (offset, _) in members.items()]
        yield from sorted(_with_fixed_lengths(found), key=_turn)

    def _record(self, struct: str, from_library: bool) -> Type:
        if (struct, from_library) not in self._records:
            members = self._members(struct)
            if len(members) < len(self._structs[struct]):
                raise ValueError(f"{struct}: two fields have one name")
            record = Type("RECORD", self.layout(struct)[1], count=len(members), name=struct)
            self._records[struct, from_library] = record
            try:
                record.fields.extend(self.fields(members, from_library))
            except ValueError as error:
                raise ValueError(f"{struct}.{error}") from None
        return self._records[struct, from_library]

    def _pointer(self, parts: Parts, scope: Scope) -> Type:
        element, named = parts.plain[0], parts.named
        flags = {*POINTERS[parts.word], *parts.marks}
        if "CLIPPED" in flags:
            flags = flags - {"CLIPPED"} | {"BRIEF"}
        turns_back = parts.word == "writes"
        target = self.resolve(
            element, replace(scope, from_library=scope.from_library != turns_back)
        )
        length, times = self._lengths(parts.plain[1] if parts.plain[1:] else Term("1"), scope)
        used, value, offset = None, 0, self._state_of(element)
        if "used" in named:
            used, by = (
                self._lengths(named["used"], scope)
                if named["used"].word == "*"
                else (self._amount(named["used"], scope), None)
            )
            if by != times or "WRITES" not in flags or target.kind != "NUMBER":
                raise ValueError("used= is for numbers that are written, in the length's own unit")
        if "until" in named:
            self._check_terminated(parts)
            flags.add("TERMINATED")
            value = _signed(named["until"].number)
        if "error" in named:
            if target.kind != "NUMBER" or "WRITES" not in flags:
                raise ValueError("error= is for a number that is written")
            flags.add("HAS_ERROR")
            value = _signed(named["error"].number)
        if offset is not None:
            if parts.word != "updates" or parts.plain[1:]:
                raise ValueError(f"a struct with a state is passed as updates({element})")
            flags.add("STATEFUL")
        if "like" in named and offset is not None:
            used = Amount("BESIDE", offset=self._sibling(named["like"].word, scope)[0])
        is_many = parts.plain[1:] or "until" in named
        if target.kind == "NUMBER" and is_many and not target.flags - {"SIGNED"}:
            flags.add("BULK")
        elif "used" in named:
            raise ValueError("used= needs a length before it, and plain numbers")
        if {"KEPT", "WRITES"} <= flags and (is_many or "READS" in flags or _depends(target)):
            raise ValueError("of what the library writes, only one handle or number can be kept")
        flags |= {"FLAT"} if self._is_flat(element) else set()
        # Only a stream has calls, such as its start and its end, that leave its buffers alone.
        inner = [target, *(each.type for each in target.fields)]
        if "RARELY" in flags or (offset is None and any(each.kind == "MOVING" for each in inner)):
            flags.add("MOVES")
        step = named["step"].number if "step" in named else 1
        if not 0 < step <= 100:
            raise ValueError("step= is between 1 and 100")
        return Type(
            "POINTER",
            flags=frozenset(flags),
            target=target,
            length=length,
            times=times,
            used=used,
            value=value,
            number=step,
            offset=offset or 0,
        )

    def _check_terminated(self, parts: Parts) -> None:
        if parts.plain[1:] or parts.word != "reads":
            raise ValueError("until= is for reads(), in place of a length")
        first = self.expanded(parts.plain[0])
        while first.word in self._structs:
            first = self.expanded(self._structs[first.word][0])
        if self.measure(first)[0] > WORD:
            raise ValueError("until= needs elements that start with a number or a pointer")

    def _number(self, parts: Parts, scope: Scope) -> Type:
        flags = set(parts.marks) | ({"SIGNED"} if parts.word[0] == "i" else set())
        least, most, bound = -(2**63), 2**63 - 1, None
        if parts.named:
            flags.add("RANGED")
            least = _signed(parts.named["least"].number) if "least" in parts.named else least
        if (top := parts.named.get("most")) and top.is_number:
            most = min(top.number, most)
        elif top:
            bound = self._amount(top, scope)
        kind, size = "FILLED" if "FILLED" in flags else "NUMBER", NUMBERS[parts.word]
        marks = frozenset(flags - {"FILLED"})
        return Type(kind, size, marks, least=least, most=most, used=bound, passed_as=parts.word)

    def _choice(self, parts: Parts, scope: Scope) -> Type:
        selector, *cases = parts.plain
        found, otherwise = [], Type("IGNORED")
        for case in cases:
            if case.word != "when":
                otherwise = self.resolve(case, scope)
                continue
            if len(case.arguments) < 2:
                raise ValueError("a case is written when(VALUE, .., TYPE)")
            type_ = self.resolve(case.arguments[-1], scope)
            found += [Field("", 0, type_, each.number % 2**64) for each in case.arguments[:-1]]
        for type_ in (otherwise, *(each.type for each in found)):
            if type_.size != WORD or "WRITES" in type_.flags:
                raise ValueError("each case of a choice is a pointer that is only read")
        on = self._amount(selector, scope)
        return Type("CHOICE", fields=found, count=len(found), target=otherwise, length=on)

    def _numbered(self, space: str, name: str) -> int:
        return self._numbers.setdefault(f"{space} {name}", len(self._numbers) + 1)

    def _other(self, term: Term, parts: Parts, scope: Scope) -> Type:
        word, marks = parts.word, parts.marks
        first = parts.plain[0] if parts.plain else Term("")
        if word == "given":
            type_ = self.resolve(first, replace(scope, from_library=not scope.from_library))
            return replace(type_, flags=type_.flags | {"GIVEN"})
        if word == "array":
            target, count = self.resolve(first, scope), parts.plain[1].number
            return Type("ARRAY", self.measure(term)[0], target=target, count=count)
        if word in ("consumes", "fills"):
            at = self._amount(parts.named["at"], scope) if parts.named else None
            length = self._amount(first, scope)
            if (at or length).source not in ("BESIDE", "BEHIND"):
                raise ValueError(f"{word} needs the name of its counter")
            way = frozenset({"READS" if word == "consumes" else "WRITES"})
            return Type("MOVING", flags=way, length=length, used=at)
        if word == "scratch":
            length, times = self._lengths(first, scope)
            marks, byte = frozenset({"KEPT", "BULK", "OPTIONAL"}), Type("NUMBER", 1)
            return Type("POINTER", flags=marks, target=byte, length=length, times=times, number=1)
        if word == "room":
            return Type("ROOM", length=self._amount(first, scope))
        if word == "inside":
            self._sibling(first.word, scope)
            if "WRITES" not in (buffer := scope.done.get(first.word, Type(""))).flags:
                raise ValueError(f"inside({first}) needs a buffer that the library writes")
            return Type("INSIDE", target=buffer)
        if word == "handle":
            front = self._record(first.word, True) if first.word in self._structs else None
            number = self._numbered(word, first.word)
            return Type("HANDLE", flags=marks, number=number, target=front, name=first.word)
        if word == "cookie":
            return Type("COOKIE", flags=marks, number=self._numbered(word, first.word))
        if word == "callback":
            if first.word not in self._callbacks:
                raise ValueError(unknown("callback", first.word, self._callbacks))
            return Type("CALLBACK", flags=marks, number=self._callbacks.index(first.word))
        if word == "descriptor":
            return Type("DESCRIPTOR", 4, marks, passed_as="i32")
        if word == "path":
            mode = (
                Amount("BESIDE", offset=self._sibling(first.word, scope)[0]) if first.word else None
            )
            return Type("PATH", flags=marks, length=mode)
        return Type(_SIMPLE.get(word, "IGNORED"), self.measure(term)[0], marks)

    def resolve(self, term: Term, scope: Scope) -> Type:
        term = self.expanded(term)
        self._enter()
        if term.word in self._structs:
            type_ = self._record(term.word, scope.from_library)
        else:
            type_ = self._resolve_word(term, parts_of(term), scope)
        self._depth -= 1
        # Whatever the program passes, the library's own checks are what it expects.
        if not scope.from_library and type_.kind == "POINTER" and "GIVEN" not in type_.flags:
            return replace(type_, flags=type_.flags | {"OPTIONAL"})
        return type_

    def _resolve_word(self, term: Term, parts: Parts, scope: Scope) -> Type:
        if scope.from_library and (parts.word in _ONLY_FROM_PROGRAM or "FILLED" in parts.marks):
            raise ValueError(f"{parts.word} cannot come from the library")
        if not scope.from_library and parts.word in ("room", "inside"):
            raise ValueError(f"{parts.word} can only come from the library")
        if parts.word == "string":
            text = Parts("reads", [Term("u8")], parts.marks, {"until": Term("0")})
            return self._pointer(text, scope)
        if parts.word in POINTERS:
            return self._pointer(parts, scope)
        if parts.word in NUMBERS:
            return self._number(parts, scope)
        if parts.word == "choice":
            return self._choice(parts, scope)
        return self._other(term, parts, scope)
