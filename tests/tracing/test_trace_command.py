"""`compartbench trace`, as a user runs it."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from support import COMPARTBENCH, cli, need, need_root, processes_naming, report_json
from targets.loopback import Sshd
from tracing.traces import counts_in

from compartbench.results.crossings import read_trace
from compartbench.tracing.recording import record
from compartbench.tracing.tally import inspect_program

PROGRAMS = Path(__file__).parent / "programs"
WORK = ("/loop", "libwork.so.1", "work")


def unseen(native, *argv):
    trace, _ = record(native.tracer, argv)
    return {(each.why, each.caller) for each in trace.unseen if each.why != "pointer"}


def test_input_output_and_status_pass_through(native, tmp_path):
    loop, out = native.program("loop", "loop.c"), tmp_path / "t"
    script = f"cat; {loop} 500; yes | head -n 1; echo complaint >&2; exit 7"
    done = cli(
        "trace", "--out", out, "--per", "50:job", "--", "sh", "-c", script, input="in\n", status=7
    )
    assert done.stdout == "in\n500\ny\n"
    assert done.stderr.startswith("complaint\n")
    assert "per job" in done.stderr
    report = report_json(out)
    assert (
        dict(zip(("caller", "callee", "symbol"), WORK, strict=True), calls=500, run=str(out))
        in report["crossings"]
    )
    assert {"command-failed", "unseen-pointers"} <= {each["code"] for each in report["warnings"]}
    facts = {fact["name"]: fact["value"] for fact in report["runs"][0]["facts"]}
    assert facts["Host name"] == os.uname().nodename
    assert "not empty" in cli("trace", "--out", out, "--", "true", status=2).stderr


def test_a_program_of_the_other_architecture(other, tmp_path):
    done = cli("trace", "--out", tmp_path, "--", other.program("loop", "loop.c"), "44")
    assert (done.stdout, counts_in(tmp_path)[WORK]) == ("44\n", 44)
    assert read_trace(tmp_path).cpu is None


def test_a_static_program_is_never_shown_as_zero_crossings(native, tmp_path):
    static = native.program("static", "loop.c", "-static", PROGRAMS / "work.c")
    done = cli("trace", "--out", tmp_path, "--", static, status=1)
    assert done.stdout == "1000\n"
    for text in (
        done.stderr,
        cli("report", tmp_path, "--format", "md").stdout,
        cli("policy", tmp_path, status=1).stderr,
    ):
        assert "Statically linked" in text
        assert "could see nothing" in text
        assert "0 calls" not in text
    assert unseen(native, "sh", "-c", f"{static}; true") == {("static", static)}


def test_programs_that_shake_the_tracer_off_are_named(native):
    loop = native.program("loop", "loop.c")
    assert unseen(native, "env", "-i", loop) == {("cleared", loop)}
    assert unseen(native, "env", "-u", "LD_PRELOAD", "true") == {("cleared", shutil.which("true"))}
    assert unseen(native, "sh", "-c", f"env true; {loop}; no-such-program; true") == set()
    assert ("unmapped", "") in unseen(native, "sh", "-c", f"ulimit -v 100000; {loop}")


def test_a_program_that_is_started_through_a_descriptor_is_named(native):
    start, work = native.program("descriptor", "descriptor.c"), PROGRAMS / "work.c"
    static = Path(native.program("static", "loop.c", "-static", work))
    (native.folder / "to-true").symlink_to(shutil.which("true"))
    for how in ("file", "empty", "folder", "copy", "by-number", "path-by-number"):
        assert unseen(native, start, how, str(native.folder), "to-true") == set()
        expected = ("silent", "/memfd:copy (deleted)") if how == "copy" else ("static", str(static))
        assert unseen(native, start, how, str(native.folder), static.name) == {expected}


@pytest.mark.parametrize("arguments", [[], ["many"]])
def test_an_environment_that_follows_a_list_is_read(bench, arguments):
    program = bench.program("execle", "execle.c")
    assert unseen(bench, program, *arguments) == {("cleared", program)}


def test_a_program_has_the_name_that_it_was_started_under(native, tmp_path, monkeypatch):
    (tmp_path / "link").symlink_to(native.program("loop", "loop.c"))
    (tmp_path / "script").write_text("#!./link\n")
    (tmp_path / "script").chmod(0o755)
    monkeypatch.chdir(tmp_path)
    trace, _ = record(native.tracer, ["./link", "7"])
    assert {call.caller: call.calls for call in trace.calls if call.symbol == "work"} == {
        "/link": 7
    }
    assert "/script" not in record(native.tracer, ["./script"])[0].names


def test_the_loader_is_not_taken_for_a_static_program(native):
    loop = native.program("loop", "loop.c")
    assert unseen(native, inspect_program(loop)[1].rstrip("\0"), loop) == set()


def test_a_setuid_program_is_named(native):
    need_root()
    program = shutil.copy(shutil.which("true"), native.folder / "setuid")
    os.chown(program, 65534, 65534)
    program.chmod(0o4755)
    assert unseen(native, str(program)) == {("setuid", str(program))}


def test_start_up_can_be_left_out(native):
    library = native.library("libearly.so", "plugin.c")
    loop = native.program("loop", "loop.c", "-Wl,--no-as-needed,--allow-shlib-undefined", library)

    def counts(argv, **options):
        trace, _ = record(native.tracer, argv, **options)
        return {call.caller: call.calls for call in trace.calls if call.symbol == "work"}

    assert counts([loop, "9"]) == {"/loop": 9, "libearly.so": 5}
    assert counts([loop, "9"], skip_loading=True) == {"/loop": 9, "libearly.so": 2}
    assert counts(["sh", "-c", f"{loop} 9; sleep 1.5; {loop} 4"], skip_seconds=0.7)["/loop"] == 4
    marked = f"{loop} 9; kill -USR1 $PPID; sleep 0.7; {loop} 4"
    assert counts(["sh", "-c", marked])["/loop"] == 4


def test_a_daemon_is_counted_to_its_end(native, tmp_path):
    need_root()
    done = cli("trace", "--out", tmp_path, "--", native.program("daemon", "daemon.c"))
    assert done.stdout == "user 65534\n"
    assert counts_in(tmp_path)["/daemon", "libwork.so.1", "work"] == 120


@pytest.mark.parametrize("ending", ["exec sleep 100", "exit 0"])
def test_a_signal_ends_the_command_and_its_daemons_and_keeps_the_counts(native, tmp_path, ending):
    script = f"{native.program('loop', 'loop.c')} 6; setsid sleep 100 & echo $LD_PRELOAD; {ending}"
    command = [*COMPARTBENCH, "trace", "--out", "t", "--", "sh", "-c", script]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "6\n"
        tracer = Path(process.stdout.readline().strip())
        process.send_signal(signal.SIGTERM)
        assert process.wait(30) in (128 + signal.SIGTERM, 0)
    assert counts_in(tmp_path / "t")[WORK] == 6
    assert not processes_naming(tmp_path)
    assert not tracer.parent.exists()


def test_stop_after(native):
    assert record(native.tracer, ["sleep", "100"], stop_seconds=0.1)[1] == 128 + signal.SIGTERM


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "either -e EXPERIMENT or"),
        (["--", "no-such-program"], "was not found"),
        (["--per", "0", "--", "true"], "above zero"),
        (["--skip", "2", "--", "true"], "a unit"),
        (["-e", "ngnix"], "Did you mean 'nginx'"),
        (["-e", "call", "--param", "size=0,8"], "one value"),
    ],
)
def test_bad_usage(tmp_path, arguments, cause):
    assert cause in cli("trace", "--out", tmp_path / "t", *arguments, status=2).stderr
    assert not (tmp_path / "t").exists()


def test_an_experiment_and_library_names_over_ssh(tmp_path):
    need("ssh", "sshd", "readelf")
    with Sshd() as board:
        # FreeBSD's base system has it.
        (board.bin / "readelf").symlink_to(shutil.which("readelf"))
        options = {"env": board.environment}
        trace = ["trace", "--out", tmp_path, "-e", "call", "--param", "iterations=1000"]
        cli(*trace, "--target", "ssh://board", **options)
        assert counts_in(tmp_path)["/call", "libcallee.so", "callee_empty"] >= 1000
        (tmp_path / "mine").write_text("Version 1\ncompartment m\n\tlibm.so.5\n")
        check = ["policy", tmp_path, "--check", tmp_path / "mine", "--target", "ssh://board"]
        assert "It has libm.so.6" in cli(*check, **options).stdout
