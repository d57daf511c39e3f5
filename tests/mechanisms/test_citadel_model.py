"""The model of Citadel's cost by itself, with Python as the program under it."""

import json
import os
import signal
import subprocess
import sys
import textwrap

import pytest

from compartbench.mechanisms.model import load_mechanism
from compartbench.targets.workspace import NATIVE

HOUR = 3600 * 10**9
PRELUDE = """
import ctypes, json, os, socket, sys, threading, time
libc = ctypes.CDLL(None, use_errno=True)
def watched(action, *arguments):
    libc.cb_watch_checks(1)
    result = action(*arguments)
    libc.cb_watch_checks(0)
    return result
def counted(action, *arguments):
    "Prints the hits, misses and renewals of one action."
    counts = (ctypes.c_uint64 * 3)()
    libc.cb_forget_watched_checks()
    result = watched(action, *arguments)
    assert libc.cb_ask_for_watched_checks(counts)
    print(list(counts))
    return result
def in_threads(count, action):
    threads = [threading.Thread(target=watched, args=[action]) for _ in range(count)]
    for thread in threads: thread.start()
    for thread in threads: thread.join()
"""
FREE, HIT, MISS, RENEWAL = [0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1]
FILE_TWICE = """
    file = counted(os.open, "a", os.O_RDONLY)
    counted(os.read, file, 1)
    counted(os.close, file)
    counted(os.open, "a", os.O_RDONLY)
    counted(os.open, "b", os.O_RDONLY)
"""


@pytest.fixture(scope="module")
def monitor(tmp_path_factory):
    program = tmp_path_factory.mktemp("model") / "monitor"
    launcher = load_mechanism("citadel-model").launcher
    compiler = ["cc", "-O1", f"-I{NATIVE}/harness", "-o"]
    subprocess.run([*compiler, program, *launcher.sources, *launcher.flags], check=True)
    subprocess.run([*compiler, f"{program}.so", "-shared", "-fPIC", *launcher.library], check=True)
    return program


@pytest.fixture
def under(monitor, tmp_path):
    for name in "ab":
        (tmp_path / name).write_text(name)

    def run(script, *options, lifetime=HOUR, status=0):
        python = [sys.executable, "-ISuc", PRELUDE + textwrap.dedent(script)]
        command = [monitor, "--lifetime", str(lifetime), *options, "--", *python]
        env = os.environ | {"LD_PRELOAD": f"{monitor}.so"}
        done = subprocess.run(
            command, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=60
        )
        assert done.returncode == status, done.stderr
        return done.stderr if status else [json.loads(line) for line in done.stdout.splitlines()]

    return run


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ([], [FREE] * 5),
        (["--tainted"], [MISS, HIT, FREE, HIT, MISS]),
        (["--tainted", "--uncached"], [MISS, MISS, FREE, MISS, MISS]),
    ],
)
def test_a_grant_is_for_one_path_and_its_descriptors(under, options, expected):
    assert under(FILE_TWICE, *options) == expected


def test_a_grant_that_has_run_out_is_renewed(under):
    script = """
        file = counted(os.open, "a", os.O_RDONLY)
        time.sleep(0.02)
        counted(os.read, file, 1)
        time.sleep(0.02)
        counted(os.open, "a", os.O_RDONLY)
    """
    assert under(script, "--tainted", lifetime=10**7) == [MISS, RENEWAL, RENEWAL]


def test_a_child_inherits_no_grant_and_registers(under, tmp_path):
    script = """
        file = os.open("a", os.O_RDONLY)
        if os.fork() == 0:
            counted(os.read, file, 1)
            counted(os.read, file, 1)
            os._exit(0)
        os.wait()
        counted(os.read, file, 1)
    """
    assert under(script, "--tainted", "--tally", "tally") == [MISS, HIT, HIT]
    assert (tmp_path / "tally").read_text().endswith("renewals=0 registrations=2\n")


def test_a_new_program_in_the_same_process_misses_and_does_not_renew(under):
    again = PRELUDE + "counted(os.open, 'a', os.O_RDONLY)"
    script = f"""
        counted(os.open, "a", os.O_RDONLY)
        time.sleep(0.02)
        os.execv(sys.executable, [sys.executable, "-ISuc", {again!r}])
    """
    assert under(script, "--tainted", lifetime=10**7) == [MISS, MISS]


def test_threads_share_a_grant_and_each_of_their_hits_counts(under):
    script = """
        file = os.open("a", os.O_RDONLY)
        read = lambda: [os.pread(file, 1, 0) for _ in range(100)]
        counted(in_threads, 70, read)
    """
    assert under(script, "--tainted") == [[7000, 0, 0]]


def test_threads_that_find_one_grant_run_out_do_not_miss(under):
    script = """
        file = os.open("a", os.O_RDONLY)
        time.sleep(0.02)
        counted(in_threads, 8, lambda: [os.pread(file, 1, 0) for _ in range(500)])
    """
    ((hits, misses, renewals),) = under(script, "--tainted", lifetime=10**6)
    assert (hits + renewals, misses) == (4000, 0)
    assert renewals > 0


def test_the_tally_has_the_checks_of_every_process_and_thread(under, tmp_path):
    script = """
        file = os.open("a", os.O_RDONLY)
        def read():
            libc.cb_watch_checks(0)
            for _ in range({reads}):
                os.pread(file, 1, 0)
        child = os.fork()
        os.pread(file, 1, 0)
        in_threads(3, read)
        os.wait() if child else os._exit(0)
    """
    for reads in (0, 100):
        under(script.format(reads=reads), "--tainted", "--tally", "tally")
    idle, busy = (
        [int(each.partition("=")[2]) for each in line.split()]
        for line in (tmp_path / "tally").read_text().splitlines()
    )
    assert [after - before for before, after in zip(idle, busy, strict=True)] == [600, 0, 0, 0]


def test_thousands_of_grants_are_all_kept(under):
    script = """
        def open_all():
            for number in range(2000):
                libc.open(b"missing-%d" % number, 0)
        counted(open_all)
        counted(open_all)
    """
    assert under(script, "--tainted") == [[0, 2000, 0], [2000, 0, 0]]


def test_calls_give_what_they_would_without_it(under):
    script = """
        os.umask(0)
        made = os.open("made", os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o640)
        ctypes.set_errno(77)
        print(json.dumps([libc.write(made, b"xy", 2), ctypes.get_errno()]))
        print(json.dumps([libc.open(b"missing", 0), ctypes.get_errno()]))
        print(json.dumps([libc.open(None, 0), ctypes.get_errno()]))
        print(json.dumps([os.fstat(made).st_mode & 0o777, os.open("a", 0) - made]))
    """
    assert under(script, "--tainted", "--uncached") == [[2, 77], [-1, 2], [-1, 14], [0o640, 1]]


def test_a_program_with_the_wrong_token_is_not_served(under):
    script = """
        address, token = os.environ["COMPARTBENCH_CITADEL_MODEL"].split()
        os.environ["COMPARTBENCH_CITADEL_MODEL"] = f"{address} {int(token, 16) ^ 1:x}"
        os.execv("/bin/true", ["true"])
    """
    assert "cannot register with the monitor" in under(script, status=125)


def test_it_ends_as_its_program_does(under):
    under("os._exit(7)", "--tainted", status=7)
    under("os.kill(os.getpid(), 15)", "--tainted", status=-signal.SIGTERM)
