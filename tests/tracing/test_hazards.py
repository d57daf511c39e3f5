"""Each program gives its known count, and behaves as it does untraced, on both architectures."""

import os
import signal
import subprocess
from pathlib import Path

import pytest
from support import need_root

from compartbench.tracing import tally

WORK = "libwork.so.1"


def traced(bench, *argv, **variables):
    """The output, the calls by caller, callee and symbol, and the trace."""
    environment = {**os.environ, **variables}
    if bench.emulator:
        environment |= {"EMULATOR": bench.emulator}
    arena = bench.tracer.new_arena()
    command, preloaded = bench.tracer.launch(argv, environment, arena)
    if bench.emulator:
        environment["QEMU_LD_PREFIX"] = preloaded["QEMU_LD_PREFIX"]
    plain = [bench.emulator, *argv] if bench.emulator else argv
    options = {"capture_output": True, "text": True, "timeout": 30}
    before = subprocess.run(plain, env=environment, **options)
    after = subprocess.run(command, env=preloaded, **options)
    assert (after.returncode, after.stdout) == (before.returncode, before.stdout), after.stderr
    assert after.stderr == before.stderr
    entries = tally.parse_tally(bench.tracer.tally("read", arena))
    arena.unlink()
    trace = tally.assemble(entries, tally.parse_tally(""), lambda script: "", None, "")
    return after, {(c.caller, c.callee, c.symbol): c.calls for c in trace.calls}, trace


def causes(trace):
    return {each.why for each in trace.unseen} - {"pointer"}


@pytest.mark.parametrize(
    "flags",
    [
        "-Wl,-z,lazy",
        "-Wl,-z,now,-z,norelro",
        "-Wl,-z,now,-z,relro",
        "-fno-plt",
        "-fno-plt -O0",
        "-fno-plt -fpic",
        "-fno-pie -no-pie",
        "-fno-plt -fno-pie -no-pie",
        "hardened",
    ],
)
def test_every_way_of_binding(bench, flags):
    if flags == "hardened":
        is_arm = bench.architecture == "aarch64"
        flags = "-mbranch-protection=standard" if is_arm else "-fcf-protection -Wl,-z,ibtplt"
    done, calls, trace = traced(bench, bench.program("loop", "loop.c", *flags.split()))
    assert done.stdout == "1000\n"
    assert calls["/loop", WORK, "work"] == 1000
    assert calls["/loop", "libc.so.6", "printf"] == 1
    assert not causes(trace)
    assert not [each for each in trace.pointers if each.symbol == "work"]


def test_binding_at_once_by_environment(bench):
    _, calls, _ = traced(bench, bench.program("loop", "loop.c"), LD_BIND_NOW="1")
    assert calls["/loop", WORK, "work"] == 1000


def test_calls_without_a_plt_that_share_code(bench):
    _, calls, _ = traced(bench, bench.program("choice", "choice.c", "-fno-plt"))
    assert (calls["/choice", WORK, "work"], calls["/choice", WORK, "chosen"]) == (350, 250)


@pytest.mark.parametrize(
    ("waves", "threads", "each"), [(1, 2, 3_000_000), (200, 3, 10), (1, 600, 100)]
)
def test_threads_at_once_in_turn_and_beyond_the_lanes(bench, waves, threads, each):
    program = bench.program("threads", "threads.c")
    _, calls, _ = traced(bench, program, *map(str, (waves, threads, each)))
    assert calls["/threads", WORK, "work"] == waves * threads * each


@pytest.mark.parametrize("how", ["fork", "vfork", "_Fork", "clone"])
def test_children(bench, how):
    _, calls, _ = traced(bench, bench.program("fork", "fork.c"), how)
    assert calls["/fork", WORK, "work"] == 6_000_001


def test_exec(bench):
    done, calls, _ = traced(bench, bench.program("exec", "exec.c"))
    assert (done.stdout, calls["/exec", WORK, "work"]) == ("second\n", 200)


def test_a_daemon_that_drops_its_rights_and_files(bench):
    need_root()
    done, calls, _ = traced(bench, bench.program("daemon", "daemon.c"))
    assert (done.stdout, calls["/daemon", WORK, "work"]) == ("user 65534\n", 120)


def test_dlopen_and_dlclose_with_origin_and_an_undefined_symbol(bench):
    for name in ("libone.so", "libtwo.so"):
        bench.library(f"plugins/{name}", "plugin.c", f"-Wl,-rpath,{bench.folder}")
    done, calls, trace = traced(
        bench, bench.program("dlopen", "dlopen.c"), "libone.so", "libtwo.so"
    )
    assert done.stdout == "10\n20\n" * 20
    # Each load adds three calls from a constructor and two from a destructor.
    assert calls["libone.so", WORK, "work"] == 20 * 15
    assert calls["libtwo.so", WORK, "work"] == 20 * 25
    assert not causes(trace)


def test_a_library_without_start_files_is_caught_late_and_said_to_be(bench):
    bench.library("plugins/libbare.so", "plugin.c", "-nostartfiles", f"-Wl,-rpath,{bench.folder}")
    # Were libwork loaded along with it, its own start files would bring the tracer in time.
    program = bench.program("dlopen", "dlopen.c", "-Wl,--no-as-needed")
    _, calls, trace = traced(bench, program, "libbare.so")
    assert calls["libbare.so", WORK, "work"] == 20 * 12
    assert causes(trace) == {"late"}


def test_constructors_of_linked_libraries(bench):
    library = bench.library("libearly.so", "plugin.c")
    flags = ["-Wl,--no-as-needed,--allow-shlib-undefined", library]
    _, calls, _ = traced(bench, bench.program("loop", "loop.c", *flags))
    assert calls["libearly.so", WORK, "work"] == 5


@pytest.mark.parametrize("flags", ["-Wl,-z,lazy", "-Wl,-z,now", "-fno-plt"])
def test_ifunc_and_versions(bench, flags):
    _, calls, _ = traced(bench, bench.program("ifunc", "ifunc.c", flags))
    assert calls["/ifunc", WORK, "chosen"] == calls["/ifunc", "libc.so.6", "time"] == 7
    done, calls, _ = traced(bench, bench.program("versions", "versions.c", flags))
    assert (done.stdout, calls["/versions", WORK, "versioned"]) == ("1 2\n" * 4, 8)


@pytest.mark.parametrize("number", [signal.SIGSEGV, signal.SIGKILL])
def test_counts_survive_death(bench, number):
    done, calls, _ = traced(bench, bench.program("death", "death.c"), str(int(number)))
    assert done.returncode == -number
    assert (calls["/death", WORK, "work"], calls["/death", "libc.so.6", "raise"]) == (123, 1)


def test_exceptions(bench):
    done, calls, _ = traced(bench, bench.program("exceptions", "exceptions.cc"))
    assert done.stdout == "caught\n" * 5
    assert calls["/exceptions", WORK, "call_back"] == 5
    assert calls["libstdc++.so.6", "libgcc_s.so.1", "_Unwind_RaiseException"] == 5


def test_longjmp(bench):
    done, calls, _ = traced(bench, bench.program("longjmp", "longjmp.c"))
    assert done.stdout.split() == ["-1", "1", "2", "3", "4", "5", "6"]
    assert calls["/longjmp", WORK, "call_back"] == 6


def test_signal_handlers(bench):
    done, calls, _ = traced(bench, bench.program("signals", "signals.c"))
    assert calls["/signals", WORK, "work"] == int(done.stdout) == 5_000_000


def test_variadic_floats_stack_arguments_and_errno(bench):
    done, calls, _ = traced(bench, bench.program("arguments", "arguments.c"))
    assert done.stdout == "357.5 987654321 7 33\n" * 2
    assert calls["/arguments", WORK, "weigh"] == 2


def test_wide_vector_arguments(native):
    wide = ["-mavx"] * (" avx " in Path("/proc/cpuinfo").read_text())
    library = native.library("libvectors.so", "vectors.c", "-DLIBRARY", *wide)
    done, calls, _ = traced(native, native.program("vectors", "vectors.c", library, *wide))
    assert (done.stdout, calls["/vectors", "libvectors.so", "add_four"]) == ("11 44\n" * 2, 2)


@pytest.mark.parametrize("flags", ["-fpie", "-fno-plt", "-fno-pie -no-pie"])
def test_function_pointers_stay_equal(bench, flags):
    done, calls, trace = traced(bench, bench.program("pointers", "pointers.c", *flags.split()))
    assert done.stdout == "1 1 1 1 1 50\n"
    assert calls["/pointers", WORK, "work"] == 50
    # In a fixed-address program, these calls pass through the program's own PLT.
    assert calls[WORK, "libc.so.6", "free"] == 9
    assert ("/pointers", "libc.so.6", "free") not in calls
    assert (WORK, "free") in {(each.caller, each.symbol) for each in trace.pointers}


def test_dlsym_of_the_next_definition(bench):
    wrapper = bench.library("libwrapper.so", "wrapper.c")
    program = bench.program("loop", "loop.c", "-Wl,--no-as-needed", wrapper)
    done, calls, _ = traced(bench, program)
    assert done.stdout == "10000\n"
    assert calls["/loop", "libwrapper.so", "work"] == 1000
    assert calls["libwrapper.so", "libc.so.6", "dlsym"] == 1000


def test_an_arm_processor_without_atomic_instructions(other):
    program = other.program("threads", "threads.c")
    old = {"QEMU_CPU": "cortex-a53" if other.architecture == "aarch64" else "qemu64"}
    _, calls, _ = traced(other, program, "1", "2", "10000", **old)
    assert calls["/threads", WORK, "work"] == 20_000


def test_a_program_built_with_address_sanitizer(native):
    _, calls, _ = traced(native, native.program("loop", "loop.c", "-fsanitize=address"))
    assert calls["/loop", WORK, "work"] == 1000


@pytest.mark.parametrize(("source", "count"), [("loop.c", 1000), ("choice.c", 350)])
def test_clang_keeps_addresses_in_registers(native, source, count):
    _, calls, _ = traced(native, native.program("clang", source, "-fno-plt", compiler="clang"))
    assert calls["/clang", WORK, "work"] == count


def test_a_register_that_is_called_and_compared_is_left_alone_and_said_to_be(native):
    program = native.program("clang", "pointers.c", "-fno-plt", compiler="clang")
    done, _, trace = traced(native, program)
    assert done.stdout == "1 1 1 1 1 50\n"
    assert ("/clang", "work") in {(each.caller, each.symbol) for each in trace.pointers}
