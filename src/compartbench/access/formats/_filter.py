"""The profile's system calls, as a BPF program and as the JSON of Docker and OCI."""

import platform
import socket
import struct
from typing import Any

from compartbench.access.calls import numbers_of
from compartbench.access.exporting import Request
from compartbench.errors import InputError

# The kernel's number for each architecture, and libseccomp's name.
_ARCHITECTURES = {
    "x86_64": (0xC000003E, "SCMP_ARCH_X86_64"),
    "aarch64": (0xC00000B7, "SCMP_ARCH_AARCH64"),
    "riscv64": (0xC00000F3, "SCMP_ARCH_RISCV64"),
}
_LOAD, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x15, 0x35, 0x06
_NUMBER, _ARCHITECTURE, _FIRST_ARGUMENT, _X32_CALLS = 0, 4, 16, 0x40000000
_ALLOW, _REFUSE = (_RETURN, 0, 0, 0x7FFF0000), (_RETURN, 0, 0, 0x00050001)
# What runc and crun call between loading the filter and starting the program.
_RUNTIME_LATE = """
    execve close fcntl fstat fstatfs newfstatat statx getdents64 getpid openat openat2 write read
    epoll_ctl epoll_pwait futex nanosleep rt_sigreturn rt_sigprocmask sched_yield tgkill mmap
    madvise close_range exit_group
"""
# Without no-new-privileges they load it earlier, while they still have the right to.
_RUNTIME_EARLY = """
    capget capset chdir getcwd faccessat faccessat2 fchown getppid prctl getuid geteuid getgid
    getegid setgid setgroups setuid setresgid setresuid
"""


def architecture() -> tuple[int, str]:
    if platform.machine() not in _ARCHITECTURES:
        raise InputError(f"a filter can be exported on {', '.join(_ARCHITECTURES)}, not here")
    return _ARCHITECTURES[platform.machine()]


def families(request: Request) -> list[socket.AddressFamily] | None:
    """The kinds of socket that it may make, or None for all. As native/launchers/seccomp.c."""
    profile = request.profile
    if "socket" in profile.deny_calls or (profile.calls and "socket" not in profile.calls):
        return []
    if profile.network:
        return None
    return [socket.AF_UNIX, socket.AF_NETLINK] if profile.calls else []


def bpf_program(request: Request, starter_needs: str) -> bytes:
    profile, known = request.profile, request.known_calls
    code = [(_LOAD, 0, 0, _ARCHITECTURE), (_IF_EQUAL, 0, 2, architecture()[0])]
    code += [(_LOAD, 0, 0, _NUMBER), (_IF_AT_LEAST, 0, 1, _X32_CALLS), _REFUSE]
    if (kinds := families(request)) is not None:
        code += [(_IF_EQUAL, 0, len(kinds) + 3, known["socket"]), (_LOAD, 0, 0, _FIRST_ARGUMENT)]
        code += [(_IF_EQUAL, len(kinds) - index, 0, kind) for index, kind in enumerate(kinds)]
        code += [_REFUSE, _ALLOW]
    own, more = request.allowed_calls(starter_needs)
    listed = numbers_of([*own, *more] if profile.calls else profile.deny_calls, known)
    verdict, otherwise = (_ALLOW, _REFUSE) if profile.calls else (_REFUSE, _ALLOW)
    # A jump has 8 bits, so each stretch of numbers ends in a verdict of its own.
    for start in range(0, len(listed), 250):
        stretch = listed[start : start + 250]
        for left, number in zip(range(len(stretch) - 1, -1, -1), stretch, strict=True):
            code.append((_IF_EQUAL, left, int(left == 0), number))
        code.append(verdict)
    return b"".join(struct.pack("=HBBI", *each) for each in [*code, otherwise])


def _socket_rules(request: Request) -> list[dict[str, Any]]:
    return [
        {
            "names": ["socket"],
            "action": "SCMP_ACT_ALLOW",
            "args": [{"index": 0, "value": int(kind), "op": "SCMP_CMP_EQ"}],
        }
        for kind in families(request) or ()
    ]


def seccomp_table(request: Request, loaded_late: bool) -> tuple[dict[str, Any], list[str]]:
    """The table, and where it departs from the profile."""
    profile, lost = request.profile, []
    own, more = request.allowed_calls(_RUNTIME_LATE + ("" if loaded_late else _RUNTIME_EARLY))
    table: dict[str, Any] = {"architectures": [architecture()[1]]}
    if not profile.calls:
        names = sorted({*profile.deny_calls, *([] if profile.network else ["socket"])})
        rules = [{"names": names, "action": "SCMP_ACT_ERRNO", "errnoRet": 1}] if names else []
        return {"defaultAction": "SCMP_ACT_ALLOW", **table, "syscalls": rules}, []
    if unnamed := [call for call in own if call not in request.known_calls]:
        lost.append(f"calls: those without a name are refused: {', '.join(unnamed)}")
    left_out = [*unnamed, *([] if families(request) is None else ["socket"])]
    rules = [{"names": [c for c in own if c not in left_out], "action": "SCMP_ACT_ALLOW"}]
    if more:
        rules.append({"names": more, "action": "SCMP_ACT_ALLOW"})
        lost.append(f"calls: the runtime needs these too, to start it: {', '.join(more)}")
    table |= {"syscalls": [*rules, *_socket_rules(request)]}
    return {"defaultAction": "SCMP_ACT_ERRNO", "defaultErrnoRet": 1, **table}, lost
