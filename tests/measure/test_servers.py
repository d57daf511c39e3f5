"""The real servers, under real mechanisms."""

import json
import os
import shutil
import sys

import pytest
from measure.runs import one_round, variant
from support import ROOT, cli, need
from targets.loopback import Sshd

MECHANISMS = ["native", "seccomp", "landlock", "bubblewrap", "gvisor", "trampoline-syscall"]
SEEN_INSIDE = ("seccomp", "bubblewrap", "trampoline-syscall", "preload")
REPLY_SIZES = {"nginx": 1024, "redis": 100, "postgres": None, "grpc": 8}


@pytest.fixture(scope="module")
def every_server(tmp_path_factory):
    need("bwrap", "runsc", "nginx", "wrk", "curl", "redis-server", "pgbench", "c++", "pkg-config")
    arguments = ["-m", ",".join(MECHANISMS), "-e", ",".join(REPLY_SIZES)]
    small = {"duration": "100ms", "connections": 2, "channels": 2, "outstanding": 3}
    return one_round(tmp_path_factory.mktemp("every"), *arguments, script="tpcb-like", **small)


@pytest.mark.parametrize("server", REPLY_SIZES)
def test_each_server_runs_under_each_mechanism(server, every_server):
    outcome, size = every_server, REPLY_SIZES[server]
    records = [record for record in outcome.records if record.experiment == server]
    ran = {*MECHANISMS, "control", "preload"}
    if server == "postgres":
        assert '"root" execution' in outcome.skipped["postgres under gvisor"]
        ran.remove("gvisor")
    assert {(r.mechanism, r.status) for r in records} == {(m, "ok") for m in ran}
    assert outcome.manifest.access["network"]
    for record in records:
        values = record.values
        assert values["errors"] == 0
        assert 0 < values["latency_median"] <= values["latency_p99"] <= values["latency_max"]
        assert values.get("bandwidth") == (size and pytest.approx(values["throughput"] * size))
        if server == "nginx":
            assert 1024 + 150 < values["transfer_rate"] / values["throughput"] < 1024 + 400
            assert 0 < values["latency_mean"] <= values["latency_max"] >= values["latency_sd"] > 0
        # The server has one core, and no reply comes for less than a microsecond of it.
        assert 1000 < values["cpu_per_request"] < 1.5 * record.wall / record.iterations
        seen_inside = record.mechanism in SEEN_INSIDE
        assert record.proof == ("in-process" if seen_inside else "witness")


def test_a_large_transfer_gives_its_bandwidth(tmp_path):
    need("nginx", "wrk", "curl")
    values = (
        one_round(tmp_path, "-m", "native", "-e", "nginx-transfer", size="8MB").of("native").values
    )
    assert values["bandwidth"] == pytest.approx(8e6 / (values["latency_max"] / 1e9))
    assert 150 < 8e6 * (values["transfer_rate"] / values["bandwidth"] - 1) < 400


def test_a_server_runs_over_ssh_as_an_ordinary_user(tmp_path):
    need("ssh", "sshd", "redis-server")
    with Sshd(first_on_path="/usr/bin") as board:
        arguments = ["-m", "native,seccomp", "-e", "redis", "--target", "ssh://board"]
        outcome = one_round(tmp_path, *arguments, env=board.environment, duration="50ms")
        assert not list(board.tmp.iterdir())
    assert outcome.manifest.host["User id"] != "0"
    assert outcome.of("seccomp").proof == "in-process"


def test_a_rebuilt_server_comes_from_the_study_and_must_show_its_abi(tmp_path, open_folder):
    need("redis-server")
    for name, sign in (("ported", b"THE-NEW-ABI"), ("unported", b"")):
        (open_folder / name).mkdir()
        program = shutil.copy(shutil.which("redis-server"), open_folder / name / "redis-server")
        with program.open("ab") as file:
            file.write(sign)
    names = ("ported", "unported", "absent")
    for name in names:
        text = '[build]\nflags = ["-DNEW"]\n[proof]\nbinary_contains = "THE-NEW-ABI"'
        (tmp_path / f"{name}.toml").write_text(text)
    mechanisms = ",".join(["native", *(f"{tmp_path}/{name}.toml" for name in names)])
    binaries = [f"--binary={name}={open_folder / name}" for name in names[:2]]
    outcome = one_round(
        tmp_path, "-m", mechanisms, "-e", "redis", *binaries, status=1, duration="20ms"
    )
    assert outcome.of("ported").status == "ok"
    assert f"{open_folder}/ported/redis-server" in outcome.manifest.binaries
    assert "not built for it" in outcome.skipped["redis under unported"]
    assert "--binary absent=PATH" in outcome.skipped["redis under absent"]


def test_a_server_that_sheds_its_mechanism_gives_no_sample(tmp_path):
    need("redis-server", "prlimit")
    # Redis raises this limit for itself. The witness does not.
    (tmp_path / "few.toml").write_text(
        '[launch]\nprefix = ["prlimit", "--nofile=777:"]\n'
        '[proof]\nsee = [{ what = "file:/proc/self/limits", matches = "open files +777 " }]'
    )
    arguments = ["-m", f"native,{tmp_path}/few.toml", "-e", "redis"]
    record = one_round(tmp_path, *arguments, status=1, duration="20ms").of("few")
    assert record.status == "unproven"
    assert "a process of the server" in record.detail


def test_a_server_behind_a_script_must_show_its_mechanism_too(tmp_path, open_folder):
    need("redis-server")
    start = "redis-server --bind 127.0.0.1 --port $1"
    scripts = {
        "kept": ([], f"exec {start}"),
        "replaced": ([], f"exec env -u LD_PRELOAD {start}"),
        "child": (["/bin/sh"], f"trap 'exit 0' TERM; env -u LD_PRELOAD {start} & wait"),
    }
    files = []
    for name, (shell, script) in scripts.items():
        (open_folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (open_folder / name).chmod(0o755)
        command = json.dumps([*shell, str(open_folder / name), "{port}"])
        text = f"[server]\ncommand = {command}\n[client]\ncheck = 'true'\n"
        text += "load = 'echo 1'\nread = '(?P<replies>(?P<rate>1))'"
        files.append(str(variant(tmp_path, "redis", text, name)))
    outcome = one_round(tmp_path, "-m", "trampoline", "-e", ",".join(files), status=1)
    assert outcome.of("trampoline", "kept").proof == "in-process"
    assert outcome.of("trampoline", "replaced").status == "unproven"
    assert outcome.of("trampoline", "child").status == "unproven"


def test_errors_are_counted_apart_from_throughput(tmp_path):
    need("nginx", "wrk")
    experiment = variant(
        tmp_path,
        "nginx",
        '''[client]
load = """
echo 'n = 0 function request() n = n + 1
  return wrk.format(nil, n % 4 == 0 and "/file" or "/no") end' >> report.lua
{wrk} -t1 -c1 -d1s -s report.lua http://127.0.0.1:{port}/
"""''',
    )
    record = one_round(tmp_path, "-m", "native", "-e", experiment, protocol="http").of("native")
    assert record.values["errors"] == pytest.approx(3 * record.iterations, abs=4)
    assert record.values["throughput"] == pytest.approx(
        record.iterations * 1e9 / record.wall, rel=0.3
    )
    assert "request-errors" in [each.code for each in record.warnings]


def test_the_example_for_qps_worker_reads_a_stand_in(tmp_path, open_folder):
    need("redis-server")
    result = {
        "latencies": {"maxSeen": 9e6, "count": 5000},
        "summary": {"qps": 2500.5, "latency50": 1.5e6, "latency99": 7e6},
        "requestResults": [{"count": "1"}],
    }
    scripts = {
        # Anything that listens on loopback will do.
        "qps_worker": "exec redis-server --bind 127.0.0.1 --port ${1#--driver_port=}",
        "qps_json_driver": f"{sys.executable} -m json.tool ${{1#--scenarios_file=}} &&"
        f" echo '{json.dumps(result)}' > ${{2#--scenario_result_file=}}",
    }
    for name, script in scripts.items():
        (open_folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (open_folder / name).chmod(0o755)
    env = os.environ | {"PATH": f"{open_folder}:{os.environ['PATH']}"}
    arguments = ["-m", "native", "-e", ROOT / "examples/qps-worker"]
    refused = cli("run", *arguments, "--out", tmp_path / "no", env=env, status=1)
    assert "all interfaces" in refused.stderr
    outcome = one_round(tmp_path, *arguments, env=env, all_interfaces="yes", security="tls")
    record = outcome.of("native")
    assert record.iterations == 5000
    assert record.values["throughput"] == pytest.approx(2500.5)
    assert record.values["latency_p99"] == pytest.approx(7e6)
