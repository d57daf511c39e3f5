"""The kernel's surface, under filters whose refusals are known."""

import contextlib
import errno
import random
import re
import subprocess
from pathlib import Path

import pytest
from support import need

import compartbench
from compartbench.results.surface import surfaces_in

KILL, TRAP, ERROR = 0x80000000, 0x00030000, 0x00050000
# The kernel's own answers are among them, so an error's number alone cannot find a refusal.
ERRORS = (errno.EPERM, errno.EACCES, errno.EINVAL, errno.EFAULT, errno.EBADF, 0)
ACTIONS = [KILL, TRAP, *(ERROR | number for number in ERRORS)]
TO_START_A_PROGRAM = """execve brk mmap mprotect munmap access faccessat openat newfstatat fstat
    read pread64 write close arch_prctl set_robust_list rseq prlimit64 getrandom futex clone wait4
    rt_sigaction rt_sigprocmask sigaltstack getpid seccomp prctl exit exit_group clock_gettime
    set_tid_address clock_getres getrusage sched_getaffinity sched_setaffinity getcwd readlink"""
ALWAYS_ACT = {"sync", "fork", "vfork", "vhangup", "pause", "setsid", "umask", "munlockall"}
# Linux has numbers for these, and has never had or no longer has the calls.
GONE = """_sysctl afs_syscall create_module epoll_ctl_old epoll_wait_old get_kernel_syms getpmsg
    lookup_dcookie nfsservctl putpmsg query_module security tuxcall vserver syscalls
    uprobe uretprobe"""


@pytest.fixture(scope="module")
def numbers():
    command = ["cc", "-dM", "-E", "-include", "sys/syscall.h", "-"]
    macros = subprocess.run(command, input="", capture_output=True, text=True, check=True).stdout
    found = dict(re.findall(r"__NR_(\w+) (\d+)$", macros, re.MULTILINE))
    return {name: found[name] for name in sorted(found.keys() - set(GONE.split()))}


@pytest.fixture(scope="module")
def filters(numbers):
    free = [name for name in numbers if name not in TO_START_A_PROGRAM.split()]
    draw = random.Random(13)
    chosen = {
        f"random-{count}": {name: draw.choice(ACTIONS) for name in draw.sample(free, count)}
        for count in (1, 40, 250)
    }
    return chosen | {"pretends": dict.fromkeys(("mount", "bpf", "getppid"), ERROR | errno.ENOSYS)}


@pytest.fixture(scope="module")
def surfaces(tmp_path_factory, numbers, filters):
    need("bwrap")
    folder = tmp_path_factory.mktemp("surface")
    source = Path(__file__).with_name("refuse.c")
    subprocess.run(["cc", "-o", folder / "refuse", source], check=True)
    wrap = {
        name: " ".join([f"{folder}/refuse", *(f"{numbers[c]}={calls[c]}" for c in calls), "--"])
        for name, calls in filters.items()
    }
    mechanisms = "native,seccomp,bubblewrap,library-process"
    # The filters may well keep the probe itself from working.
    with contextlib.suppress(compartbench.MeasurementError):
        compartbench.run(out=folder / "run", mechanisms=mechanisms, wrap=wrap, probes="file-read")
    return {each.mechanism: each for each in surfaces_in(folder / "run")}


def test_the_surface_is_exactly_what_a_filter_refuses(surfaces, filters):
    untried = set(surfaces["native"].calls("untried"))
    for name, calls in filters.items():
        assert set(surfaces[name].calls("refused")) == calls.keys() - untried, name
        assert set(surfaces[name].calls("reachable")) == (
            set(surfaces["native"].calls("reachable")) - calls.keys()
        )


def test_every_call_is_listed_and_none_that_always_acts_is_made(surfaces, numbers):
    native = surfaces["native"]
    assert native.calls("refused") == []
    assert numbers.keys() <= {name for calls in native.families.values() for name in calls}
    assert ALWAYS_ACT & numbers.keys() <= set(native.calls("untried"))
    assert len(native.calls("untried")) < 20


def test_a_filter_is_told_from_a_missing_privilege(surfaces):
    assert {"mount", "ptrace", "bpf"} <= set(surfaces["seccomp"].filtered)
    assert {"read", "openat"} <= set(surfaces["seccomp"].calls("reachable"))
    assert surfaces["bubblewrap"].filtered == []
    assert "ptrace" in surfaces["bubblewrap"].calls("reachable")
    assert "walls off libraries" in surfaces["library-process"].problem
