import os
import signal
import subprocess
from pathlib import Path

import pytest
from measuring import measure
from support import COMPARTBENCH, need, processes_naming, report_json, wait_until

MIB = 1 << 20
HOLDER = """
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
int main(int argc, char **argv) {
    if (argc > 1) usleep(atoi(argv[1]) * 1000);
    int child = fork() == 0;
    if (!child) { wait(0); return 0; }
    volatile char *block = malloc(16 << 20);
    for (int offset = 0; offset < 16 << 20; offset += 4096) block[offset] = 1;
    for (;; usleep(20000)) { puts("serving"); fflush(stdout); }
}
"""


@pytest.fixture
def holder(tmp_path):
    """Its child holds 16 MiB."""
    (tmp_path / "holder.c").write_text("#include <sys/wait.h>" + HOLDER)
    subprocess.run(["cc", "-o", "holder", "holder.c"], cwd=tmp_path, check=True)
    return str(tmp_path / "holder")


def values(analysis, mechanism="native"):
    return {cell.metric: cell.median for cell in analysis.cells if cell.mechanism == mechanism}


def test_integration_processes_fetch_over_tls_under_sandboxes(tmp_path):
    need("bwrap", "runc", "runsc")
    walls = ["bubblewrap", "container", "gvisor", "library-process"]
    found = measure(
        tmp_path, mechanisms=["native", *walls], experiments="capacity", params="count=3"
    )
    assert not found.failures and found.manifest.access["network"]
    assert {values(found, name)["replicas"] for name in ("native", *walls)} == {3}
    assert values(found, "gvisor")["per_replica"] > 3 * values(found)["per_replica"]
    points = found.series[0].series
    assert [point["alive"] for point in points] == [0, 1, 2, 3, 3, 0]
    assert "limit of count" in found.series[0].detail


@pytest.mark.parametrize("params", ["count=3,ready=serving", "count=3"])
def test_memory_is_the_whole_trees_once_it_is_ready(params, tmp_path, holder):
    options = {"command": [holder, "300"], "params": params}
    found = values(measure(tmp_path, mechanisms="native", experiments="capacity", **options))
    assert 16 * MIB < found["per_replica"] < 17 * MIB < found["resident"] + MIB
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    assert 6 < found["projected_maximum"] < memory / (16 * MIB)
    assert not processes_naming(holder)


def test_a_replica_that_grows_late_gives_no_figure(tmp_path, holder):
    options = {"command": [holder, "2500"], "params": "count=2,hold=20s"}
    found = measure(tmp_path, mechanisms="native", experiments="capacity", **options)
    assert not found.cells and "ready=TEXT" in found.failures[0][0].detail


def test_a_share_of_memory_ends_the_fill(tmp_path, holder):
    options = {"command": [holder], "params": "memory=1%"}
    found = measure(tmp_path, mechanisms="native", experiments="capacity", rounds=10, **options)
    assert found.rounds == 1 and "limit of memory" in found.series[0].detail


def test_what_others_use_counts_towards_the_limit(tmp_path):
    params = "in_use=0.1%,hold=1h"
    found = measure(tmp_path, mechanisms="native", experiments="capacity", params=params)
    assert values(found)["replicas"] == 1
    assert "limit of memory; the hold ended early" in found.series[0].detail


def test_a_paced_fill_has_one_row_for_each_replica(tmp_path):
    params = "count=3,pace=200ms"
    found = measure(tmp_path, mechanisms="native", experiments="capacity", params=params)
    rows = [point for point in found.series[0].series if "start" in point]
    assert [row["started"] for row in rows] == [1, 2, 3]
    assert rows[1]["elapsed"] > 0.2e9 and rows[2]["elapsed"] > 0.4e9 and rows[0]["used"] > 10 * MIB


def test_a_hold_ends_with_its_last_replica(tmp_path):
    options = {"command": ["sh", "-c", "echo up; sleep 1; exit 3"]}
    options["params"] = "count=1,ready=up,hold=2h"
    found = measure(tmp_path, mechanisms="native", experiments="capacity", **options)
    assert values(found)["replicas"] == 0 and 0 < values(found)["held"] < 60e9
    assert any("the last with status 3" in each.message for each in found.warnings)


def test_a_command_that_does_not_stay_is_a_failure(tmp_path):
    found = measure(tmp_path, mechanisms="native", experiments="capacity", command=["true"])
    assert not found.cells and "ended by itself" in found.failures[0][0].detail


def replicas_of(program):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if (process / "cmdline").read_bytes() == f"{program}\0".encode():
                found.append(int(process.name))
        except OSError:
            continue
    return found


@pytest.fixture
def filled(tmp_path):
    """A run that is holding eight replicas."""
    (tmp_path / "idle.c").write_text("#include <unistd.h>\nint main(void) { pause(); }")
    subprocess.run(["cc", "-o", "idle", "idle.c"], cwd=tmp_path, check=True)
    arguments = ["-m", "native", "-e", "capacity", "--rounds", "1", "--param", "count=8,hold=2s"]
    command = [*COMPARTBENCH, "run", *arguments, "--out", tmp_path / "run", "--", tmp_path / "idle"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        yield process, wait_until(lambda: len(r := replicas_of(tmp_path / "idle")) == 8 and r)


def test_killed_replicas_show_in_the_count_and_as_a_warning(filled, tmp_path):
    process, replicas = filled
    for replica in sorted(replicas)[:4]:
        os.kill(replica, signal.SIGKILL)
    assert process.wait() == 0
    report = report_json(tmp_path / "run")
    assert sorted(c["median"] for c in report["cells"] if c["metric"] == "replicas") == [4, 8]
    (warning,) = (each for each in report["warnings"] if each["code"] == "replicas-died")
    assert "4 of 8 replicas died, the last of signal 9" in warning["message"]
    assert not replicas_of(tmp_path / "idle")


def test_no_replica_outlives_a_killed_compartbench(filled, tmp_path):
    filled[0].kill()
    assert wait_until(lambda: not processes_naming(tmp_path / "idle"), seconds=30)
