"""What a described value is, once its names are resolved. native/dropin/tables.h mirrors these."""

from dataclasses import dataclass, field

WORD = 8
NUMBERS = {f"{sign}{bits}": bits // 8 for sign in "iu" for bits in (8, 16, 32, 64)}
NUMBERS |= {"f32": 4, "f64": 8}


@dataclass(frozen=True)
class Amount:
    """Where a length is found: `source` is CONSTANT, BESIDE, BEHIND, REMEMBERED or TEXT."""

    source: str
    size: int = 0
    is_signed: bool = False
    offset: int = 0
    inner: int = 0


@dataclass(frozen=True)
class Field:
    name: str
    offset: int
    type: "Type"
    # For a case of a choice.
    when: int = 0


@dataclass(frozen=True, eq=False)
class Type:
    kind: str
    size: int = WORD
    flags: frozenset[str] = frozenset()
    number: int = 0
    offset: int = 0
    count: int = 0
    # A list, since a struct that points to its own kind is made before its fields are.
    fields: list[Field] = field(default_factory=list)
    target: "Type | None" = None
    length: Amount | None = None
    times: Amount | None = None
    used: Amount | None = None
    least: int = 0
    most: int = 0
    value: int = 0
    name: str = ""
    # The member of `union word` that holds it as an argument, or `struct` if passed by value.
    passed_as: str = "pointer"


@dataclass(frozen=True)
class Call:
    """A function or a type of callback. Word 0 of its record is the result, if it has one."""

    name: str
    record: Type
    parameters: tuple[Type, ...]
    result: Type | None
    # None where a failure stops the program.
    error: int | str | None = None
    is_pure: bool = False
    # The parameter, and the least and most values of it, for which the result is true.
    answer: tuple[int, int, int] | None = None


@dataclass(frozen=True)
class Description:
    # The name that the linker knows it by, or its path.
    library: str
    functions: tuple[Call, ...]
    callbacks: tuple[Call, ...] = ()
    variables: tuple[str, ...] = ()
    # Data symbols that never change, and hold no pointers.
    constants: tuple[str, ...] = ()
    is_stateless: bool = False
    timeout: float = 60
    # Texts that every copy of the library holds, and little else does.
    signs: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        """Such as libz."""
        return short_name(self.library)


def short_name(library: str) -> str:
    return library.rpartition("/")[2].partition(".so")[0]
