"""Tells the tracer where the calls of described libraries keep their byte counts."""

import timeit
from collections.abc import Iterator, Sequence

from compartbench.interfaces.values import WORD, Call, Description, Type

# Its kind, argument, offset and width, as in native/tracer/sizes.h; and bytes for each unit.
Rule = tuple[str, int, int, int, int]


def _of_struct(index: int, pointer: Type, record: Type) -> Iterator[Rule]:
    for field in record.fields:
        type_ = field.type
        if "STATEFUL" in pointer.flags and type_.flags & {"TOTAL", "CONSUMED"}:
            yield (
                "RESTART" if "STARTS" in pointer.flags else "GROWTH",
                index,
                field.offset,
                type_.size,
                1,
            )
        elif type_.kind == "MOVING" and "READS" in type_.flags and type_.length and type_.used:
            yield "BEHIND", index, type_.length.offset, type_.length.size, 1
            yield "BEHIND", index, type_.used.offset, type_.used.size, -1


def _rules(call: Call) -> Iterator[Rule]:
    # Floating-point arguments have registers of their own, which shifts the others.
    if any(each.passed_as in ("f32", "f64", "struct") for each in call.parameters):
        return
    for index, type_ in enumerate(call.parameters):
        length, target = type_.length, type_.target
        if type_.kind == "FILLED":
            yield "ARGUMENT", index, 0, type_.size, 1
        elif "BULK" in type_.flags and target and length and length.source in ("BESIDE", "BEHIND"):
            kind = "ARGUMENT" if length.source == "BESIDE" else "BEHIND"
            yield kind, length.offset // WORD - 1, length.inner, length.size, target.size
        elif type_.kind == "POINTER" and target:
            yield from _of_struct(index, type_, target)


def size_flag(descriptions: Sequence[Description]) -> str:
    """For the tracer's compiler."""
    rules = (
        f'{{"{description.name}.so", "{call.name}", {", ".join(map(str, rule))}}},'
        for description in descriptions
        if description.name.replace("-", "").replace("_", "").isalnum()
        for call in description.functions
        for rule in _rules(call)
    )
    return f"-DSIZE_RULES={''.join(rules)}"


def copying_cost() -> float:
    """Nanoseconds for each byte, in blocks too large for a core's first cache."""
    source, destination = bytes(range(256)) * 4096, memoryview(bytearray(1 << 20))

    def copy() -> None:
        destination[:] = source

    return min(timeit.repeat(copy, number=4, repeat=5)) * 1e9 / 4 / len(source)
