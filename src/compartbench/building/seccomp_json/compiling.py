"""Turns a seccomp profile into a BPF program for the target, with the controller's libseccomp."""

import ctypes
import errno
import os
import tempfile
from pathlib import Path
from typing import NamedTuple

from compartbench.building.seccomp_json.reading import (
    ACTIONS,
    OPERATORS,
    ArgumentRule,
    Rule,
    SeccompProfile,
    read_profile,
)
from compartbench.errors import InputError, MeasurementError

# The kernel takes 4,096 instructions of 8 bytes, and the launcher adds a few.
MOST_BYTES = 4080 * 8
_NO_SUCH_CALL = -1


class Compiled(NamedTuple):
    program: bytes
    unknown_calls: list[str]

    @property
    def note(self) -> str:
        note = "That profile is the whole filter, whatever the access profile says."
        if self.unknown_calls:
            names = ", ".join(self.unknown_calls)
            note += f" libseccomp does not know these, so they get its default action: {names}."
        return note


class _Comparison(ctypes.Structure):
    _fields_ = (
        ("arg", ctypes.c_uint),
        ("op", ctypes.c_int),
        ("datum_a", ctypes.c_uint64),
        ("datum_b", ctypes.c_uint64),
    )


def _library() -> ctypes.CDLL:
    try:
        library = ctypes.CDLL("libseccomp.so.2")
    except OSError:
        advice = "To get it: apt install libseccomp2"
        raise MeasurementError(f"a seccomp profile needs libseccomp here. {advice}") from None
    library.seccomp_init.restype = ctypes.c_void_p
    library.seccomp_arch_resolve_name.restype = ctypes.c_uint32
    library.seccomp_arch_native.restype = ctypes.c_uint32
    return library


def _action(name: str, *errors: int | None) -> int:
    number = next((each for each in errors if each is not None), errno.EPERM)
    return ACTIONS[name] | (number if name in ("SCMP_ACT_ERRNO", "SCMP_ACT_TRACE") else 0)


def _require(status: int, what: str) -> None:
    if status < 0:
        cause = "it conflicts with an earlier one" if status == -errno.EEXIST else ""
        raise ValueError(f"libseccomp refuses {what}: {cause or os.strerror(-status)}")


def _alternatives(rule: Rule) -> list[list[ArgumentRule]]:
    """As under runc, any one condition is enough where two are on the same argument."""
    is_repeated = len({each.index for each in rule.args}) < len(rule.args)
    return [[each] for each in rule.args] if is_repeated else [rule.args]


def _set_arches(library: ctypes.CDLL, context: ctypes.c_void_p, names: list[str]) -> None:
    own, *others = (library.seccomp_arch_resolve_name(name.encode()) for name in names)
    if not own:
        raise ValueError(f"libseccomp does not know the target's architecture, {names[0]}")
    library.seccomp_arch_remove(context, ctypes.c_uint32(library.seccomp_arch_native()))
    _require(library.seccomp_arch_add(context, ctypes.c_uint32(own)), names[0])
    # One that is unknown, or of the other byte order, cannot run on the target anyway.
    for token in filter(None, others):
        library.seccomp_arch_add(context, ctypes.c_uint32(token))


def _add_rule(library: ctypes.CDLL, context: ctypes.c_void_p, rule: Rule, action: int) -> list[str]:
    """Gives the names that libseccomp does not know."""
    numbers = {name: library.seccomp_syscall_resolve_name(name.encode()) for name in rule.calls}
    for arguments in _alternatives(rule):
        fields = [(a.index, OPERATORS[a.op], a.value, a.value_two) for a in arguments]
        array = (_Comparison * len(fields))(*(_Comparison(*each) for each in fields))
        for name, number in numbers.items():
            if number != _NO_SUCH_CALL:
                status = library.seccomp_rule_add_array(
                    context, ctypes.c_uint32(action), number, len(fields), array
                )
                _require(status, f"a rule for {name}")
    return [name for name, number in numbers.items() if number == _NO_SUCH_CALL]


def _compile(profile: SeccompProfile, arch: str, release: str) -> Compiled:
    default = _action(profile.default_action, profile.default_errno, profile.default_errno_ret)
    library, unknown_calls = _library(), []
    context = ctypes.c_void_p(library.seccomp_init(ctypes.c_uint32(default)))
    if not context:
        raise ValueError(f"libseccomp refuses {profile.default_action} on this machine")
    try:
        _set_arches(library, context, profile.arches(arch))
        for rule in (each for each in profile.syscalls if each.applies(arch, release)):
            if (action := _action(rule.action, rule.errno, rule.errno_ret)) != default:
                unknown_calls += _add_rule(library, context, rule, action)
        with tempfile.TemporaryFile() as file:
            _require(library.seccomp_export_bpf(context, file.fileno()), "the filter")
            file.seek(0)
            return Compiled(file.read(), list(dict.fromkeys(unknown_calls)))
    finally:
        library.seccomp_release(context)


def compile_profile(path: Path, arch: str, release: str) -> Compiled:
    """`arch` and `release` are the target's, as `uname` gives them."""
    try:
        compiled = _compile(read_profile(path), arch, release)
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None
    if len(compiled.program) > MOST_BYTES:
        raise InputError(f"{path}: the filter is longer than the kernel's 4,096 instructions")
    return compiled
