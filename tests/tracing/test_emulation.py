"""The trampoline mechanisms charge for exactly the crossings that a policy leaves."""

import functools
import os
import re
import subprocess
import time

import pytest
from support import cli, need, report_json
from tracing.traces import stored, trace_of

from compartbench.mechanisms.model import load_mechanism
from compartbench.policy.grammar import parse
from compartbench.policy.placement import Placement
from compartbench.results.crossings import Call
from compartbench.units import three_digits

CALLS = [("libwork.so.1", "work"), ("libc.so.6", "strlen"), ("libc.so.6", "memcmp")]


@functools.cache
def emulator(bench):
    launcher, path = load_mechanism("trampoline").launcher, bench.folder / "emulator.so"
    build = [f"{bench.prefix}gcc", "-O2", "-o", path, *launcher.sources, *launcher.flags]
    subprocess.run(build, check=True)
    return path


def emulated(bench, argv, **variables):
    settings = {f"COMPARTBENCH_{name}": str(value) for name, value in variables.items()}
    settings["LD_PRELOAD"] = str(emulator(bench))
    if bench.emulator:
        options = [word for name, value in settings.items() for word in ("-E", f"{name}={value}")]
        argv, settings = [bench.emulator, "-L", f"/usr/{bench.prefix[:-1]}", *options, *argv], {}
    return subprocess.run(argv, env=os.environ | settings, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        ("", [200, 0, 200]),
        ("compartment one\n\t/calls\n\tlibwork.so.9\n", [0, 0, 200]),
        ("compartment a\n\t/calls\ncallee [TCB]\nexport to a\n\tmemcmp\n", [200, 0, 200]),
        ("compartment one\n\t/calls\n\tlibc.so.6\n\ncaller *\ntrust\n\twork\n", [0, 0, 200]),
        (
            "compartment a\n\t/calls\ncompartment a\n\tlibwork.so.1\ncaller a\ntrust\n\tmemcmp\n",
            [200, 0, 0],
        ),
        (
            "compartment a\n\tlibwork.so.1\ncaller a\ntrust\n\tmemcmp\ncaller *\nimport\n\twork\n",
            [200, 0, 200],
        ),
    ],
)
def test_two_system_calls_for_each_crossing_that_is_predicted(native, tmp_path, policy, expected):
    (tmp_path / "policy").write_text(f"Version 1\n{policy}")
    program = native.program("calls", "system_calls.c", "-fno-builtin")
    done = emulated(native, [program], SYSTEM_CALLS=2, POLICY=tmp_path / "policy")
    assert list(map(int, done.stdout.split())) == expected
    placement = Placement(parse((tmp_path / "policy").read_bytes()))
    calls = [Call(caller="/calls", callee=callee, symbol=name, calls=1) for callee, name in CALLS]
    assert [200 * placement.crosses(call) for call in calls] == expected


def test_a_delay_is_waited_out_and_arguments_survive(bench):
    loop = bench.program("loop", "loop.c")
    emulator(bench)
    began = time.monotonic()
    assert emulated(bench, [loop, "300"], DELAY_NS=1_000_000).stdout == "300\n"
    assert time.monotonic() - began > 0.29
    done = emulated(bench, [bench.program("arguments", "arguments.c")], DELAY_NS=50, SYSTEM_CALLS=2)
    assert done.stdout == "357.5 987654321 7 33\n" * 2


@pytest.mark.parametrize(
    "policy",
    [
        "\ncompartment a\n  liba.so\n",
        "caller *\ntrust\ncaller a\ntrust\n\twork\ncompartment a\n",
        "compartment a\n\ncallee *\n",
        "callee [TCB]\nexport to [RTLD]\nexport to a\n\tfree\n",
    ],
)
def test_a_bad_policy_stops_the_program(native, tmp_path, policy):
    (tmp_path / "policy").write_text(f"Version 1\n{policy}")
    done = emulated(native, ["true"], SYSTEM_CALLS=2, POLICY=tmp_path / "policy")
    assert done.returncode == 1
    assert "line 4" in done.stderr


def test_the_proof_fails_without_the_trampolines(native):
    proof = load_mechanism("trampoline-syscall").proof

    def objection(**variables):
        maps = emulated(native, ["head", "-c", "4000", "/proc/self/maps"], **variables).stdout
        return proof.objection([maps], [""])

    assert objection(SYSTEM_CALLS=2) is None
    assert "does not match" in objection()


def test_a_worker_does_not_inherit_the_proof(native):
    first = emulated(native, [native.program("idle", "idle_child.c")], SYSTEM_CALLS=2).stdout
    assert re.match(r"\w+-\w+ ", first)
    assert "compartbench-trampoline" not in first


def test_a_run_gives_the_cost_for_a_prediction(tmp_path):
    run = tmp_path / "run"
    mechanisms = "native,trampoline,trampoline-syscall"
    params = "size=0,trampoline.delay=20us"
    cli("run", "-e", "call", "-m", mechanisms, "--param", params, "--rounds", 3, "--out", run)
    cells = {cell["mechanism"]: cell for cell in report_json(run)["cells"]}
    assert cells["trampoline"]["median"] > 19_000
    assert "modelled" in cells["trampoline"]["labels"]
    trace = stored(tmp_path / "t", trace_of([("/a", "libb.so", "f", 1000)], cpu=1e9))
    assert "choose with" in cli("policy", trace, "--cost", run, status=2).stderr
    added = cells["trampoline"]["mean"] - cells["preload"]["mean"]
    said = cli("policy", trace, "--cost", f"{run}:trampoline").stderr
    assert f"+{three_digits(added / 1e4)}% (" in said
    report = cli("report", trace, run, "--format", "md").stdout
    assert "Predicted: trampoline-syscall" in report
    assert "enforces nothing" in report


def test_a_servers_workers_prove_it(tmp_path):
    need("nginx", "wrk")
    options = ["--param", "connections=4,duration=1s,warm_up=0s", "--rounds", 1, "--out", tmp_path]
    cli("run", "-e", "nginx", "-m", "trampoline-syscall", *options)
    assert '"proof":"in-process"' in (tmp_path / "samples.jsonl").read_text()
