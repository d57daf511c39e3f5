"""A description as C: the tables that both sides of a wall read (native/dropin/tables.h)."""

from collections.abc import Sequence
from dataclasses import dataclass

from compartbench.interfaces.values import Amount, Call, Description, Type


@dataclass(frozen=True)
class Placing:
    """Where the parts of one wall lie on the target."""

    real: str
    host: str
    # Its row in the tally. One past the last is not counted.
    index: int


def c_text(text: str) -> str:
    plain = (chr(b) if b < 127 and chr(b).isalnum() else f"\\{b:03o}" for b in text.encode())
    return f'"{"".join(plain)}"'


def _number(value: int) -> str:
    return str(value) if abs(value) < 2**31 else f"(int64_t){value % 2**64:#x}u"


def _amount(amount: Amount | None) -> str:
    if not amount:
        return ""
    return (
        f"{{{amount.source}, {amount.size}, {amount.is_signed:d}, {amount.offset}, {amount.inner}}}"
    )


def _all_types(calls: Sequence[Call]) -> dict[Type, int]:
    found: dict[Type, int] = {}
    waiting = [call.record for call in calls]
    while waiting:
        if (type_ := waiting.pop()) not in found:
            found[type_] = len(found)
            waiting += [field.type for field in type_.fields]
            waiting += [type_.target] if type_.target else []
    return found


def _type(type_: Type, numbers: dict[Type, int]) -> str:
    fields = ", ".join(
        f"{{{f.offset}, types + {numbers[f.type]}, {f.when}u}}" for f in type_.fields
    )
    plain = ["size", "number", "offset", "count", "value"]
    plain += ["least", "most"] if "RANGED" in type_.flags else []
    members = {
        "kind": type_.kind,
        "flags": " | ".join(sorted(type_.flags)),
        "fields": f"(const struct field[]){{{fields}}}" if fields else "",
        "target": f"types + {numbers[type_.target]}" if type_.target else "",
        "name": c_text(type_.name) if "VARIABLE" in type_.flags else "",
        **{key: _amount(getattr(type_, key)) for key in ("length", "times", "used")},
        **{key: _number(int(getattr(type_, key))) for key in plain if getattr(type_, key)},
    }
    return f"    {{{', '.join(f'.{key} = {text}' for key, text in members.items() if text)}}},\n"


def _has_only_numbers(call: Call) -> bool:
    types = [field.type for field in call.record.fields]
    is_plain = all(t.kind == "NUMBER" and not t.flags - {"SIGNED", "GIVEN"} for t in types)
    return is_plain and call.result is not None


def _function(call: Call, numbers: dict[Type, int], invoker: str) -> str:
    flags = ["0" if call.error is None else "HAS_ERROR", "PURE" if call.is_pure else "0"]
    flags += ["ONLY_NUMBERS"] if _has_only_numbers(call) else []
    error = f".i64 = {_number(call.error)}" if isinstance(call.error, int) else "0"
    error = f".pointer = {c_text(call.error)}" if isinstance(call.error, str) else error
    record = f"types + {numbers[call.record]}"
    return f"    {{{c_text(call.name)}, {record}, {' | '.join(flags)}, {{{error}}}, {invoker}}},\n"


def tables(description: Description, placing: Placing, invokers: dict[Call, str]) -> str:
    """`invokers` names a C function for each of the calls that this side makes."""
    calls = [*description.functions, *description.callbacks]
    numbers = _all_types(calls)
    counts = len(description.functions), len(description.callbacks)
    names = ", ".join(map(c_text, (description.name, placing.real, placing.host)))
    return (
        f"static const struct type types[{len(numbers)}] = {{\n"
        + "".join(_type(each, numbers) for each in numbers)
        + "};\nstatic const struct function calls[] = {\n"
        + "".join(_function(each, numbers, invokers.get(each, "0")) for each in calls)
        + f"}};\nconst struct description wall_description = {{{names}, {placing.index}, "
        f"{description.is_stateless:d}, {counts[0]}, {counts[1]}, calls, calls + {counts[0]}, "
        f"{round(description.timeout * 1e9)}u}};\n"
    )
