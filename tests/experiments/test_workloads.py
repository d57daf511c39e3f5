"""System calls, files and IPC, under the monitors and under a wall that denies some of them."""

import os
import subprocess
from pathlib import Path

import pytest
from measure.runs import one_round
from support import cli, need, report_json

STAND_IN = Path(__file__).parent / "citadel"
NETWORK_CALLS = {"socket", "bind", "listen", "connect"}


def test_calls_are_timed_or_denied_and_never_both(tmp_path):
    mechanisms = "native,seccomp,monitor,monitor-uncached,monitor-tainted"
    outcome = one_round(tmp_path, "-m", mechanisms, "-e", "syscalls", iterations=40)
    assert len(outcome.records) == 16 * 6
    denied = {
        "seccomp": NETWORK_CALLS,
        "monitor-tainted": {"connect", "shmget", "shmat", "shmctl", "shmdt"},
    }
    for record in outcome.records:
        call, values = record.params["call"], record.values
        if call in denied.get(record.mechanism, ()):
            assert not values and record.denied["time"].endswith(("EPERM", "EACCES"))
            continue
        extra = {"open": {"monitor", "channel"}, "fork": {"register"}}.get(call, set())
        assert values.keys() == {"time", "first", *(extra if "monitor" in record.mechanism else ())}
        assert min(values.values()) > 0
    split = outcome.of("monitor", call="open").values
    assert split["monitor"] + split["channel"] == pytest.approx(split["time"], rel=0.2)


def test_files_and_channels_give_a_bandwidth(tmp_path):
    need("clang")
    arguments = ["-m", "native,seccomp,wasm", "-e", "file-io,ipc"]
    outcome = one_round(tmp_path, *arguments, size="1,100000", file_size="300000", iterations=7)
    assert {record.status for record in outcome.records} == {"ok"}
    assert {(r.mechanism, r.params["channel"]) for r in outcome.records if r.denied} == {
        ("seccomp", "tcp")
    }
    cells = [c for c in report_json(tmp_path / "run")["cells"] if c["mechanism"] == "native"]
    rates = {"bandwidth": "time", "read_bandwidth": "read", "write_bandwidth": "write"}
    found = [cell for cell in cells if cell["metric"] in rates]
    assert len(found) == 2 * (2 + 3 * 2)
    for cell in found:
        time = outcome.of("native", cell["experiment"], **cell["params"]).values[
            rates[cell["metric"]]
        ]
        assert cell["mean"] == pytest.approx(cell["params"]["size"] * 1e9 / time)


def test_which_flows_the_monitor_stops(tmp_path):
    cli("probe", "-m", "native,monitor", "-p", "information-flow", "--out", tmp_path / "run")
    outcomes = {}
    for probe in report_json(tmp_path / "run")["probes"]:
        outcomes.setdefault((probe["mechanism"], probe["outcome"]), set()).add(
            probe["params"]["flow"]
        )
    stopped = {"connect", "child", "accept", "file", "new-file"}
    passed = {"before-taint", "open-connection", "pipe", "file-name"}
    assert outcomes == {
        ("native", "exposed"): stopped | passed,
        ("monitor", "contained"): stopped,
        ("monitor", "exposed"): passed,
    }


@pytest.fixture
def libcitadel(tmp_path):
    folder = tmp_path / "libcitadel"
    folder.mkdir()
    (folder / "include").symlink_to(STAND_IN / "include")
    script = f"cc -Iinclude -c {STAND_IN}/stand_in.c && ar rc libcitadel.a stand_in.o"
    subprocess.run(script, shell=True, check=True, cwd=folder)
    return folder


def test_the_workloads_call_through_the_stand_in_for_libcitadel(tmp_path, libcitadel):
    env = os.environ | {"STAND_IN_LOG": str(tmp_path / "log"), "STAND_IN_REFUSES": "connect"}
    arguments = ["-m", "native,citadel,citadel-tainted", "-e", "syscalls,ipc"]
    outcome = one_round(tmp_path, *arguments, env=env, libcitadel=libcitadel, iterations=5)
    assert set((tmp_path / "log").read_text().split()) == {
        *("init", "pty", "file_claim", "parent_pipe", "open", "close", "read", "write", "fork"),
        *("bind", "listen", "connect", "socketpair", "mkfifo", "shmget", "shmat", "shmctl"),
    }
    for mechanism in ("citadel", "citadel-tainted"):
        assert outcome.of(mechanism, call="connect").denied["time"] == "connect gave EPERM"
        assert "register" in outcome.of(mechanism, call="fork").values
        assert outcome.of(mechanism, call="open").proof == "in-process"


def test_citadel_without_its_daemon_runs_nothing(tmp_path, libcitadel):
    env = os.environ | {"STAND_IN_REFUSES": "init"}
    arguments = ["-m", "native,citadel", "-e", "syscalls"]
    outcome = one_round(tmp_path, *arguments, env=env, status=1, libcitadel=libcitadel, call="open")
    assert "needs the Citadel kernel" in outcome.skipped["citadel"]


@pytest.mark.parametrize(
    ("study", "line"),
    [("web-services", "grpc security=tls size=8"), ("reference-monitor", "size=10000000000")],
)
def test_the_named_studies_plan(study, line):
    assert line in cli("run", study, "--dry-run").stdout
