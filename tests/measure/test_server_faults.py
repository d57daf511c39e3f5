"""Whatever goes wrong with a server gets a clear message, and leaves nothing behind."""

import os
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest
from measure.runs import one_round, segments, variant
from support import COMPARTBENCH, cli, need, processes_naming


@pytest.fixture
def env(open_folder):
    """Gives the run a TMPDIR of its own, and checks afterwards that nothing is left."""
    before = segments()
    yield os.environ | {"TMPDIR": str(open_folder)}
    assert not processes_naming(open_folder)
    assert not list(open_folder.iterdir())
    new = segments().items() - before.items()
    assert not [segment for segment, creator in new if not Path(f"/proc/{creator}").exists()]


def test_a_busy_port(tmp_path, env):
    need("redis-server")
    with socket.create_server(("127.0.0.1", 0)) as holder:
        port = holder.getsockname()[1]
        arguments = ["-m", "native", "-e", "redis", "--param", f"port={port}"]
        done = cli("run", *arguments, "--out", tmp_path / "run", env=env, status=1)
    assert f"port {port} of 127.0.0.1 is busy" in done.stderr


def test_a_missing_client(tmp_path, env):
    need("nginx")
    experiment = variant(tmp_path, "nginx", '[tools]\nwrk = "wrk-not-here"')
    done = cli(
        "run", "-m", "native", "-e", experiment, "--out", tmp_path / "run", env=env, status=1
    )
    assert "wrk-not-here is not installed. To get it: apt install" in done.stderr


KILLS_POSTGRES = '''[client]
load = """
(sleep 0.2; kill -9 $(head -n 1 {scratch}/cluster/postmaster.pid)) &
PGPASSWORD=$(cat {data}/password) {pgbench} -h 127.0.0.1 -p {port} -U bench -nS -T 100 postgres
"""'''


def test_a_server_that_dies_under_load(tmp_path, env):
    need("pgbench")
    experiment = variant(tmp_path, "postgres", KILLS_POSTGRES)
    # Under `monitor` the server's parent is not the supervisor.
    outcome = one_round(tmp_path, "-m", "native,monitor", "-e", experiment, env=env, status=1)
    for mechanism in ("native", "monitor"):
        assert outcome.of(mechanism).detail.startswith(
            "the server died under load: killed by SIGKILL"
        )
    assert (
        "the server died under load" in cli("report", tmp_path / "run", "--format", "json").stdout
    )


FAULTS = {
    "start": ('[server]\ncommand = ["{redis}", "--port", "x"]', "the server died before it was"),
    "reply": ('[client]\ncheck = "{cli} -p {port} ping | grep PING"', "the check of a reply"),
    "output": ('[client]\nload = "echo hello"', "nothing in the client's output matches"),
    "client": ('[client]\nload = "exit 3"', "the client failed: exit status 3"),
}


def test_other_faults_are_named(tmp_path, env):
    need("redis-server")
    files = [str(variant(tmp_path, "redis", text, name)) for name, (text, _) in FAULTS.items()]
    outcome = one_round(tmp_path, "-m", "native", "-e", ",".join(files), env=env, status=1)
    for name, (_, message) in FAULTS.items():
        assert outcome.of("native", name).detail.startswith(message)


def test_an_interrupt_leaves_no_segment(tmp_path, env):
    before = segments()
    arguments = ["-e", "syscalls", "--param", "call=shmat", "--param", "iterations=1e9"]
    command = [*COMPARTBENCH, "run", "-m", "native", *arguments, "--out", tmp_path / "run"]
    with subprocess.Popen(command, env=env, stderr=subprocess.DEVNULL) as run:
        while not any("iterations=1000000000 " in line for line in processes_naming(env["TMPDIR"])):
            assert run.poll() is None
            time.sleep(0.05)
        while segments().keys() <= before.keys():
            assert run.poll() is None
            time.sleep(0.01)
        run.send_signal(signal.SIGINT)
