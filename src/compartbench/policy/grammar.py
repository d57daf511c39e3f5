"""CheriBSD's policy files, read and written as its linker's `parse_policy` reads them."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NoReturn

from compartbench.errors import InputError, unknown
from compartbench.policy.builtin import COMPARTMENTS

MAX_NAME_BYTES = 127
MAX_POLICY_BYTES = 1 << 20
EVERY_CALLER = "*"


@dataclass(eq=False)
class Compartment:
    name: str
    libraries: list[str] = field(default_factory=list)


@dataclass
class CallerRule:
    caller: str
    keyword: str
    symbols: list[str]


@dataclass
class ExportRule:
    callee: str
    callers: list[str]
    symbols: list[str]


@dataclass
class Policy:
    """What a file adds to the built-in policy."""

    compartments: list[Compartment] = field(default_factory=list)
    callers: list[CallerRule] = field(default_factory=list)
    exports: list[ExportRule] = field(default_factory=list)


def is_writable(name: str) -> bool:
    return name.isprintable() and 0 < len(name.encode()) <= MAX_NAME_BYTES


def render(policy: Policy) -> str:
    sections = [([f"compartment {each.name}"], each.libraries) for each in policy.compartments]
    sections += [([f"caller {rule.caller}", rule.keyword], rule.symbols) for rule in policy.callers]
    sections += [
        ([f"callee {rule.callee}", *(f"export to {name}" for name in rule.callers)], rule.symbols)
        for rule in policy.exports
    ]
    lines = ["Version 1"]
    for head, items in sections:
        lines += ["", *head, *(f"\t{item}" for item in items)]
    return "\n".join(lines) + "\n"


class _Parser:
    def __init__(self, content: bytes, source: object) -> None:
        *self.lines, self.unended = content.split(b"\n")
        self.source, self.taken = source, 0
        self.declared = set(COMPARTMENTS)

    def fail(self, cause: str, back: int = 0) -> NoReturn:
        raise InputError(f"{self.source}: line {self.taken + 1 - back}: {cause}")

    def take(self, keyword: str, *, whole: bool = False) -> str | None:
        """The rest of the next line, if it starts with `keyword`."""
        line = self.lines[self.taken] if self.taken < len(self.lines) else None
        if line is None or not line.startswith(keyword.encode()):
            return None
        rest = line[len(keyword) :]
        if whole and rest:
            return None
        if len(rest) > MAX_NAME_BYTES:
            self.fail(f"a name has at most {MAX_NAME_BYTES} bytes")
        self.taken += 1
        return rest.partition(b"\0")[0].decode(errors="replace")

    def known(self, name: str) -> str:
        if name not in self.declared:
            problem = unknown("compartment", name, self.declared)
            self.fail(f"{problem} It must be built in, or declared above this line.", back=1)
        return name

    def items(self) -> list[str]:
        return list(iter(lambda: self.take("\t"), None))

    def complain(self, expected: str) -> NoReturn:
        is_last = self.taken == len(self.lines)
        line = self.unended if is_last else self.lines[self.taken]
        hints = (
            (line.startswith(b"\xef\xbb\xbf"), "CheriBSD accepts no byte-order mark"),
            (line.startswith((b"\xff\xfe", b"\xfe\xff")), "this is UTF-16; save it as UTF-8"),
            (b"\r" in line, "CheriBSD accepts no carriage return; save it with LF line ends"),
            (is_last, "the last line needs its line feed" if line else expected),
            (line.lstrip().startswith((b"#", b"//")), "the grammar has no comments"),
            (line.startswith(b" "), "indent with exactly one tab, not with spaces"),
            (line.startswith(b"\t") and self.taken > 0, "an item must follow its section directly"),
        )
        shown = line[:60].decode(errors="replace")
        self.fail(next((hint for fits, hint in hints if fits), f"{expected}, not {shown!r}"))

    def section(self, policy: Policy) -> None:
        if (name := self.take("compartment ")) is not None:
            self.declared.add(name)
            policy.compartments.append(Compartment(name, self.items()))
        elif (name := self.take("caller ")) is not None:
            caller = name if name == EVERY_CALLER else self.known(name)
            for keyword in ("trust", "import"):
                if self.take(keyword, whole=True) is not None:
                    policy.callers.append(CallerRule(caller, keyword, self.items()))
                    return
            self.complain("expected 'trust' or 'import'")
        elif (name := self.take("callee ")) is not None:
            callee = self.known(name)
            callers = [self.known(each) for each in iter(lambda: self.take("export to "), None)]
            policy.exports.append(ExportRule(callee, callers, self.items()))
        else:
            self.complain("expected 'compartment NAME', 'caller NAME' or 'callee NAME'")

    def policy(self) -> Policy:
        if self.take("Version 1", whole=True) is None:
            self.complain("the file must start with 'Version 1'")
        policy = Policy()
        while self.taken < len(self.lines) or self.unended:
            while self.take("", whole=True) is not None:
                if self.taken == len(self.lines) and not self.unended:
                    self.fail("CheriBSD accepts no blank line at the end", back=1)
            self.section(policy)
        return policy


def parse(content: bytes, source: object = "the policy") -> Policy:
    """No leniency: what CheriBSD's linker refuses ends the program at start-up."""
    return _Parser(content, source).policy()


def read_policy(path: Path) -> Policy:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_POLICY_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if len(content) > MAX_POLICY_BYTES:
        raise InputError(f"{path}: larger than the limit of 1 MiB")
    return parse(content, path)
