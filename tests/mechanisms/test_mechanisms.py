import subprocess
import tempfile
from pathlib import Path

import pytest
from measuring import SANDBOX_TOOLS, act_as, codes, measure
from support import ROOT, cli, need

from compartbench.mechanisms.model import Build, Launch, load_mechanism
from compartbench.runner.doctor import diagnose
from compartbench.study.model import Study

WALLS = ["seccomp", "landlock", "asan", "bubblewrap", "container", "gvisor", "wasm", "qemu-user"]
MORE = ["library-process", "library-process-spin", "library-wasm", "no-dump", "secret-memory"]
MIB = 1 << 20
LOAD = """
#include <stdlib.h>
#include <time.h>
int main(void) {
    volatile char *block = malloc(128 << 20);
    for (int offset = 0; offset < 128 << 20; offset += 4096) block[offset] = 1;
    volatile unsigned long state = 1;
    for (long step = 0; step < 100000000; step++) state = state * 3 + 1;
    return 0;
}
"""


@pytest.mark.parametrize("user", ["root", "ordinary"])
def test_all_ten_run_and_are_proven(user, tmp_path, monkeypatch):
    need(*SANDBOX_TOOLS)
    act_as(user, monkeypatch)
    found = measure(
        tmp_path, mechanisms=["native", *WALLS], experiments="startup,cpu,pipe", params="kind=math"
    )
    assert (found.manifest.host["User id"] == "0") == (user == "root")
    assert not found.failures
    for experiment in ("startup", "cpu"):
        ran = {cell.mechanism for cell in found.cells if cell.experiment == experiment}
        assert ran == {"native", "control", *WALLS}
    assert all(info.verified and info.evidence for info in found.mechanisms.values())
    assert [(s.what, s.reason) for s in found.manifest.skipped] == [
        ("pipe under wasm", "WASI has no fork")
    ]
    assert found.labels("qemu-user") == ["emulated"]


def test_each_proof_fails_with_its_isolation_off():
    need(*SANDBOX_TOOLS, "wasm2c")
    off = {"launch": Launch(), "build": Build(), "launcher": None}
    disarmed = [load_mechanism(name).model_copy(update=off) for name in WALLS + MORE]
    # The baseline, and so the control, must show that nothing confines it.
    wall = load_mechanism("landlock")
    confined = load_mechanism("native").model_copy(
        update={"launch": wall.launch, "launcher": wall.launcher}
    )
    problems = {i.name: p for i, p in diagnose(Study(), [confined, *disarmed]).mechanisms}
    assert list(problems) == ["native", *WALLS, *MORE]
    assert {name: p for name, p in problems.items() if "not in force" not in (p or "")} == {}


def test_a_known_load_is_reported_rightly_or_as_unavailable(tmp_path, monkeypatch):
    need(*SANDBOX_TOOLS)
    (tmp_path / "load.c").write_text(LOAD)
    subprocess.run(["cc", "-O2", "-o", "load", "load.c"], cwd=tmp_path, check=True)
    monkeypatch.chdir(tmp_path)
    builds = [f"{name}=$CC $CFLAGS -o $OUT load.c" for name in ("asan", "wasm")]
    found = measure(tmp_path, mechanisms=["native", *WALLS], command=["./load"], build=builds)
    values = {(cell.mechanism, cell.metric): cell.median for cell in found.cells}
    assert 128 * MIB < values["native", "peak_rss"] < 132 * MIB
    for name, info in found.mechanisms.items():
        assert (name, "wall") in values
        assert {m for m in ("cpu", "peak_rss") if (name, m) not in values} == set(info.unavailable)
        if "peak_rss" not in info.unavailable:
            assert 128 * MIB < values[name, "peak_rss"] < 224 * MIB, name
        if "cpu" not in info.unavailable:
            assert values[name, "cpu"] > values["native", "cpu"] / 4, name
    assert not found.mechanisms["bubblewrap"].unavailable


def test_work_done_in_another_process_tree_is_unavailable(tmp_path):
    """As under Docker, where a daemon runs the program and the wrapper only waits."""
    folder = Path(tempfile.mkdtemp(dir=tmp_path))
    subprocess.run(["mkfifo", "orders", "answers"], cwd=folder, check=True)
    client = folder / "client"
    client.write_text(f'#!/bin/sh\necho "$@" > {folder}/orders; cat {folder}/answers\n')
    client.chmod(0o755)
    serve = 'while read -r order < orders && [ "$order" != stop ]; do $order > answers; done'
    with subprocess.Popen(["sh", "-c", serve], cwd=folder):
        try:
            found = measure(tmp_path, wrap=f"daemon={client}", command=["true"])
        finally:
            (folder / "orders").write_text("stop\n")
    assert {c.metric for c in found.cells if c.mechanism == "daemon"} == {"wall"}
    assert found.mechanisms["daemon"].unavailable == ["cpu", "peak_rss"]


def test_a_wrapper_is_unverified_unless_its_check_tells_inside_from_outside(tmp_path):
    wraps = [f"{name}=env WALL=1" for name in ("bare", "checked", "vacuous", "off")]
    checks = ['checked=[ "$WALL" ]', "vacuous=true", "off=false"]
    found = measure(tmp_path, wrap=wraps, check=checks, experiments="startup")
    assert found.labels("bare") == ["unverified"] and "unverified" in codes(found)
    assert found.labels("checked") == []
    reasons = {each.what: each.reason for each in found.manifest.skipped}
    assert "proves nothing" in reasons["vacuous"] and "not in force" in reasons["off"]
    assert {cell.mechanism for cell in found.cells} == {"native", "control", "bare", "checked"}


def test_a_wall_that_goes_down_in_mid_run_stops_counting(tmp_path):
    """The workload switches the wall off when it has run twice."""
    runs = tmp_path / "runs"
    wall = tmp_path / "wall"
    wall.write_text(f'#!/bin/sh\n[ "$(cat {runs} | wc -l)" -lt 2 ] && export WALL=1\nexec "$@"\n')
    wall.chmod(0o755)
    runs.touch()
    command = ["sh", "-c", f'[ -z "$WALL" ] || echo >> {runs}']
    found = measure(tmp_path, wrap=f"w={wall}", check='w=[ "$WALL" ]', command=command, rounds=3)
    assert [(r.mechanism, r.status, count) for r, count in found.failures] == [("w", "unproven", 2)]
    assert {cell.n for cell in found.cells if cell.mechanism == "w"} == {1}


def test_doctor_gives_the_install_line_and_a_named_mechanism_must_run(tmp_path):
    absent = tmp_path / "absent.toml"
    absent.write_text('install = "apt install jail"\n[tools]\njail = "no-such-jail"\n')
    shown = cli("doctor", "--verbose", "-m", f"seccomp,{absent}").stdout
    assert "Seccomp: 2" in shown and "apt install jail" in shown
    arguments = ["-m", f"native,{absent}", "-e", "startup", "--rounds", 1]
    done = cli("run", *arguments, "--out", tmp_path / "run", status=1)
    assert "absent was asked for, and ran nothing" in done.stderr


def test_the_examples_run(tmp_path):
    need("unshare")
    found = measure(tmp_path, study=str(ROOT / "examples" / "sandboxes.toml"))
    assert {"native", "hardened"} <= {c.mechanism for c in found.cells if c.experiment == "sorting"}
    assert found.mechanisms["hardened"].verified
    outcomes = {p.probe: p.outcome for p in found.probes if p.mechanism == "hardened"}
    assert outcomes == {"file-read": "exposed", "connect": "contained"}
