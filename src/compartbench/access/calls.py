"""The allow list of system calls: its numbers on a target, and what always belongs in it."""

import re
from collections.abc import Iterable, Mapping

from compartbench.errors import InputError, MeasurementError, unknown

LIST_NUMBERS = "echo '#include <sys/syscall.h>' | {compiler} -dM -E -"

# Whether a run makes these depends on timing, on a signal, or on where its output goes.
BY_CHANCE = """
    brk mmap munmap mremap mprotect madvise futex sched_yield getpid gettid tgkill getrandom
    rt_sigreturn rt_sigprocmask rt_sigaction sigaltstack restart_syscall exit exit_group
    clock_gettime clock_getres gettimeofday time getcpu clock_nanosleep nanosleep
    read write writev close lseek ioctl fcntl fstat newfstatat poll ppoll copy_file_range
""".split()  # noqa: SIM905
# What our witness and probes need in order to start, to try routes in children, and to report.
HARNESS = """
    access faccessat faccessat2 arch_prctl open openat pread64 prlimit64 rseq set_robust_list
    set_tid_address readlink readlinkat uname prctl getuid geteuid getgid getegid getppid getcwd
    clone wait4 waitid pipe2 dup2 dup3 fcntl poll ppoll alarm setitimer getrusage statx
    sched_getaffinity sched_setaffinity setsid setpgid
""".split()  # noqa: SIM905
# Whether a program with a socket makes these depends on what its peers do.
OF_A_CONNECTION = ["shutdown", "getsockname", "getpeername", "getsockopt", "setsockopt"]
NETWORK = [
    *("socket", "connect", "bind", "listen", "accept", "accept4", "ppoll", *OF_A_CONNECTION),
    *("sendto", "recvfrom", "sendmsg", "recvmsg", "sendmmsg", "recvmmsg"),
]


def read_numbers(macros: str) -> dict[str, int]:
    defined = dict(re.findall(r"^#define (__NR\w+) (\w+)$", macros, re.MULTILINE))
    values = {name: defined.get(value, value) for name, value in defined.items()}
    numbers = {
        name.removeprefix("__NR_"): int(value)
        for name, value in values.items()
        if name.startswith("__NR_") and value.isdigit()
    }
    if not numbers:
        raise MeasurementError("the C compiler did not give the numbers of Linux's system calls")
    return numbers


def numbers_of(calls: Iterable[str], known: Mapping[str, int]) -> list[int]:
    """strace spells a call that is newer than itself as syscall_0x1c3."""
    found = set()
    for call in calls:
        if by_number := re.fullmatch(r"syscall_(0x[0-9a-f]{1,4})", call):
            found.add(int(by_number[1], 16))
        elif call in known:
            found.add(known[call])
        else:
            raise InputError(f"calls: {unknown('system call', call, known)[:200]}")
    return sorted(found)
