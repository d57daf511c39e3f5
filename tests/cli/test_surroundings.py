"""Full disks, odd terminals and odd folders."""

import errno
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from measuring import codes, measure, stored
from support import COMPARTBENCH, cli, lacking

from compartbench.errors import InputError, MeasurementError
from compartbench.measure.kinds.command import may_have_missed_peak
from compartbench.measure.same_work import checking
from compartbench.report.console import console_for, print_message, print_table
from compartbench.report.document import Table
from compartbench.results.folder import CROSSINGS, SAMPLES, RunWriter
from compartbench.results.model import Round
from compartbench.targets.host import Host, fact_commands, facts_from
from compartbench.targets.slurm_array import slurm_environment
from compartbench.targets.trial import TrialResult
from compartbench.tracing.recording import local_facts, local_shell
from compartbench.whole_files import write_whole

LOOP = """
#include "compartbench.h"
uint64_t forgotten(uint64_t);
static uint64_t run(uint64_t iterations) { cb_add_time("step", cb_now(), 1); return RESULT; }
int main(int argc, char **argv) { return cb_main(argc, argv, &(struct cb_workload){.run = run}); }
"""
# 500 processes that each hold 256 KiB, all at one time.
TREE = """
#include <sys/wait.h>
#include <unistd.h>
static volatile char memory[1 << 18];
int main(void) {
    int full[2], end[2];
    char byte = 0;
    if (pipe(full) || pipe(end)) return 1;
    for (int child = 0; child < 500; child++) {
        if (!fork()) {
            close(end[1]);
            for (unsigned at = 0; at < sizeof memory; at += 4096) memory[at] = 1;
            _exit(write(full[1], &byte, 1) + read(end[0], &byte, 1));
        }
        if (read(full[0], &byte, 1) != 1) return 1;
    }
    usleep(200000);
    close(end[1]);
    while (wait(NULL) > 0) {}
}
"""


def full_disk(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


def test_a_failed_write_leaves_the_earlier_file_whole(tmp_path, monkeypatch):
    (tmp_path / "page").write_text("earlier")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match=r"No space left.*page"):
        write_whole(tmp_path / "page", b"later")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_a_replaced_file_keeps_its_mode_and_its_links(tmp_path):
    (tmp_path / "script").touch(0o700)
    (tmp_path / "link").symlink_to("script")
    write_whole(tmp_path / "link", b"new")
    assert (tmp_path / "link").is_symlink() and (tmp_path / "script").read_text() == "new"
    assert (tmp_path / "script").stat().st_mode & 0o777 == 0o700


def test_a_folder_that_never_became_a_run_does_not_block_the_next_try(tmp_path, monkeypatch):
    with pytest.raises(MeasurementError) as raised, RunWriter(tmp_path / "run") as writer:
        writer.append(SAMPLES, Round(round=1, records=[]))
        monkeypatch.setattr(os, "write", full_disk)
        writer.append(SAMPLES, Round(round=2, records=[]))
    monkeypatch.undo()
    assert "--resume" not in str(raised.value)
    assert not (tmp_path / "run").exists()


def test_an_import_that_was_killed_does_not_block_the_next_try(tmp_path):
    with RunWriter(tmp_path / "live") as writer:
        writer.append(SAMPLES, Round(round=7, records=[]))
        shutil.copytree(writer.folder, tmp_path / "run")
    with RunWriter(tmp_path / "live-trace") as writer:
        writer.write(CROSSINGS, Round(round=7, records=[]))
        (writer.folder / ".manifest.json.123").touch()
        shutil.copytree(writer.folder, tmp_path / "trace")
    with RunWriter(tmp_path / "trace") as writer:
        assert not any(writer.folder.iterdir())
    run = stored(tmp_path, {"native": [1]})
    assert [each.round for each in run.rounds()] == [1]
    (run.folder / "manifest.json").unlink()
    with pytest.raises(InputError, match="not empty"):
        RunWriter(run.folder)


def test_an_ascii_terminal_gets_its_units_spelled_out(tmp_path):
    run = stored(tmp_path, {"native": range(2000, 2012), "jail": range(9000, 9012)})
    cli("report", run.folder, "--raw", "-o", tmp_path / "raw.csv")
    command = [*COMPARTBENCH, "import", "--out", tmp_path / "again", tmp_path / "raw.csv"]
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    said = subprocess.run(command, env=environment, capture_output=True, check=True).stdout
    assert b"7.00 us" in said and b"(4.49x)" in said


def test_control_characters_do_not_reach_the_terminal(capsys):
    text = "red\x1b[31m\x9b\x07"
    print_message(console_for(), text)
    print_table(console_for(), Table(text, [text], [[text]]))
    said = capsys.readouterr().out
    assert said.count(r"red\x1b[31m\x9b\x07") == 4


def test_a_tmpdir_with_a_space_does_not_disable_preloading(tmp_path, monkeypatch):
    (tmp_path / "my files").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "my files"))
    found = measure(tmp_path, mechanisms="native,no-dump", experiments="startup")
    assert "no-dump" in {cell.mechanism for cell in found.cells}


def own_experiment(folder, result, needs=""):
    (folder / "mine").mkdir()
    (folder / "mine/mine.c").write_text(LOOP.replace("RESULT", result))
    (folder / "mine/experiment.toml").write_text(f'{needs}\nmetrics.step.unit = "ns"\n')
    return {"experiments": str(folder / "mine"), "params": "iterations=5"}


def test_a_missing_symbol_is_named(tmp_path):
    found = measure(tmp_path, mechanisms="native", **own_experiment(tmp_path, "forgotten(1)"))
    assert "forgotten" in found.failures[0][0].detail


def test_a_lack_of_the_users_own_skips_only_that_mechanism(tmp_path):
    (tmp_path / "tight.toml").write_text('extends = "seccomp"\nlacks.clocks = "it has no clock"\n')
    options = own_experiment(tmp_path, "iterations", 'needs = ["clocks"]')
    found = measure(tmp_path, mechanisms=f"native,{tmp_path}/tight.toml", **options)
    assert {cell.mechanism for cell in found.cells} == {"native", "control"}
    assert [each.reason for each in found.manifest.skipped] == ["it has no clock"]
    assert "failed" not in codes(found)


def is_running(process):
    try:
        return Path(f"/proc/{process}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def test_ctrl_c_while_preparing_ends_the_compiler(tmp_path):
    os.mkfifo(tmp_path / "started")
    compiler = tmp_path / "slow-cc"
    compiler.write_text(f"#!/bin/sh\necho $$ > {tmp_path}/started\nexec sleep 100\n")
    compiler.chmod(0o755)
    command = [*COMPARTBENCH, "run", "-m", "native", "-e", "startup", "--out", tmp_path / "run"]
    with subprocess.Popen(command, env=os.environ | {"CC": str(compiler)}) as run:
        process = int((tmp_path / "started").read_text())
        run.send_signal(signal.SIGTERM)
    for _ in range(500):
        if is_running(process):
            time.sleep(0.01)
    assert (run.returncode, is_running(process)) == (130, False)


def test_slurm_is_asked_without_the_users_filters(monkeypatch):
    misleading = {"SQUEUE_STATES", "SLURM_LABELIO", "SBATCH_WAIT", "SALLOC_DEBUG"}
    misleading |= {"SBATCH_EXPORT", "SLURM_EXPORT_ENV", "SLURM_STDOUTMODE"}
    for name in (*misleading, "SBATCH_ACCOUNT"):
        monkeypatch.setenv(name, "1")
    kept = slurm_environment()
    assert "SBATCH_ACCOUNT" in kept
    assert not misleading & kept.keys()


def test_the_kernels_mitigations_are_among_the_facts():
    files = Path("/sys/devices/system/cpu/vulnerabilities").glob("*")
    states = {f"{file.name}:{file.read_text().strip()}" for file in files}
    affected = [state for state in states if ":Not affected" not in state]
    if not affected:
        lacking("this kernel names no weakness of the processor")
    said = {fact.name: fact.value for fact in local_facts()}["Speculation mitigations"]
    assert all(state in said for state in affected)


@pytest.mark.parametrize(
    ("setting", "user", "warns"), [(1, 1000, True), (1, 0, False), (0, 1, False)]
)
def test_apparmors_limit_on_user_namespaces_gets_a_remedy(tmp_path, setting, user, warns):
    (tmp_path / "apparmor_restrict_unprivileged_userns").write_text(f"{setting}\n")
    asked = {name: text for name, text in fact_commands("Linux").items() if "AppArmor" in name}
    answers = [
        local_shell(text.replace("/proc/sys/kernel", str(tmp_path))) for text in asked.values()
    ]
    host = Host("Linux", "x86_64", [0], user, user, facts=facts_from(asked, answers))
    assert ["grants `userns`" in each.message for each in host.concerns()] == [True] * warns


def test_the_peak_of_a_large_tree_is_right_or_doubted(tmp_path, monkeypatch):
    monkeypatch.setattr(checking, "cannot_observe", lambda _: "that would take long")
    subprocess.run(["cc", "-xc", "-o", tmp_path / "tree", "-"], input=TREE.encode(), check=True)
    found = measure(tmp_path, mechanisms="native", command=[str(tmp_path / "tree")])
    peak = next(cell for cell in found.cells if cell.metric == "peak_rss")
    assert peak.median > 0.85 * (500 << 18) or "peak-missed" in codes(found)


@pytest.mark.parametrize(
    ("wall_ms", "gap_ms", "touched_mib", "doubted"),
    [
        (60, 80, 160, True),
        (60_000, 3000, 500, True),
        (60, 80, 20, False),
        (60_000, 3000, 20, False),
        (400, 20, 160, False),
    ],
)
def test_a_peak_far_below_what_was_touched_is_doubted(wall_ms, gap_ms, touched_mib, doubted):
    steps = [SimpleNamespace(wall=wall_ms * 10**6)]
    seen = {"memory_gap": gap_ms * 10**6, "touched": touched_mib << 20}
    assert may_have_missed_peak(TrialResult(steps, 0, 13 << 20, False, **seen)) == doubted
