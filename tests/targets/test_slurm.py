import fcntl
import os
import signal
import subprocess
from pathlib import Path

import pytest
from support import lacking, wait_until
from targets.runs import (
    finish,
    rounds_of,
    run,
    samples_under,
    start,
)

from compartbench.errors import InputError
from compartbench.targets.address import target_at

WORK = ("-m", "native", "--", "sleep", "0.05")


@pytest.fixture(autouse=True)
def cluster(monkeypatch):
    if not (configuration := os.environ.get("COMPARTBENCH_TEST_SLURM_CONF")):
        lacking("no test cluster: source .ci/setup/slurm.sh as root")
    monkeypatch.setenv("SLURM_CONF", configuration)
    # There is one node and one queue, also when tests run in parallel.
    with Path(configuration).open() as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def jobs(*options):
    command = ["squeue", "--noheader", "--array", "--format=%i", *options]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()


def two_tasks(folder):
    return start("run", "--target", "slurm://bench?tasks=2", "--rounds", 12, "--out", folder, *WORK)


def workspace_of(folder):
    (script,) = folder.glob(".slurm-*/*/task.sh")
    return Path(script.read_text().split("root=")[1].split()[0])


def test_a_killed_task_is_made_up_on_resume(tmp_path):
    process = two_tasks(tmp_path)
    wait_until(lambda: rounds_of(tmp_path), process)
    workspace = workspace_of(tmp_path)
    (task,) = jobs("--states=RUNNING")
    subprocess.run(["scancel", task], check=True)
    errors = finish(process, 1)
    assert f"task {task}" in errors
    assert "--resume" in errors
    assert 6 < len(rounds_of(tmp_path)) < 12
    assert not workspace.exists()

    run("--resume", "--out", tmp_path)
    rounds = rounds_of(tmp_path)
    assert sorted(each["round"] for each in rounds) == list(range(1, 13))
    assert {(each["node"], len(each["records"])) for each in rounds} == {("node1", 2)}
    assert samples_under("native", tmp_path) == 12
    assert not jobs()
    assert not list(tmp_path.glob(".slurm-*"))


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_our_jobs_end_with_the_controller(tmp_path, ending):
    process = two_tasks(tmp_path)
    wait_until(lambda: rounds_of(tmp_path), process)
    workspace = workspace_of(tmp_path)
    (waiting,) = jobs("--states=PENDING")
    process.send_signal(ending)
    process.communicate()
    wait_until(lambda: not jobs() and not list(tmp_path.glob(".slurm-*")))
    assert waiting in jobs("--states=CANCELLED")
    assert not workspace.exists()


def test_rounds_of_an_unlike_node_are_left_out(tmp_path, monkeypatch):
    uname = tmp_path / "uname"
    uname.write_text(
        '#!/bin/sh\n[ "$1$SLURM_ARRAY_TASK_ID" = -r1 ] && exec echo 2.6\nexec /bin/uname "$@"\n'
    )
    uname.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    options = ["--target", "slurm://bench?tasks=2", "--rounds", 4, "--out", tmp_path / "run"]
    assert "node1 has Kernel 2.6" in run(*options, *WORK, status=1)
    assert [each["round"] for each in rounds_of(tmp_path / "run")] == [1, 3]


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        ("slurm://bnch", "Did you mean 'bench'"),
        ("slurm://", "slurm://PARTITION"),
        ("slurm://bench?tasks=0", "from 1 to"),
        ("slurm://bench?acount=x", "Did you mean 'account'"),
    ],
)
def test_bad_addresses(address, cause):
    with pytest.raises(InputError, match=cause), target_at(address):
        pass
