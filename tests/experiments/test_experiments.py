import subprocess

import pytest
from measuring import codes, measure
from support import need, processes_naming

FAULTY = """
#include "compartbench.h"
#include <stdlib.h>
#include <unistd.h>
static uint64_t run(uint64_t iterations) {
    uint64_t start = cb_now(), sum = 0;
    if (getenv("CRASH")) abort();
    while (getenv("HANG")) sleep(1);
    for (uint64_t i = getenv("SKIP") != 0; i < iterations && !cb_is("loop", "empty"); i++)
        sum += cb_opaque(3);
    cb_add_time("time", start, iterations);
    return sum;
}
int main(int argc, char **argv) { return cb_main(argc, argv, &(struct cb_workload){.run = run}); }
"""
FORKS = """
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
int main(void) {
    char *block = memset(malloc(32 << 20), 1, 32 << 20);
    for (int child = 0; child < 3; child++)
        if (!fork()) {
            if (CHILDREN_WRITE) memset(block, 2, 32 << 20);
            return (int)sleep(2);
        }
    while (wait(0) > 0) {}
}
"""
KEEPS_FORKING = """
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
int main(void) {
    if (!fork()) return usleep(500000);
    memset(malloc(32 << 20), 1, 32 << 20);
    for (int child = 0; child < 600; child++) {
        pid_t pid = fork();
        if (!pid) _exit(usleep(500));
        waitpid(pid, 0, 0);
        usleep(300);
    }
    wait(0);
}
"""


@pytest.fixture(scope="module")
def built_in(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built-in")
    sizes = "memory.size=1,8MiB,64MiB,pipe.size=1,1MiB,call.size=0,13,1MiB"
    return measure(
        folder, mechanisms="native,asan", experiments="memory,cpu,pipe,call", params=sizes
    )


def value(analysis, experiment, metric, **params):
    (cell,) = (
        c
        for c in analysis.cells
        if (c.experiment, c.metric, c.mechanism) == (experiment, metric, "native")
        and params.items() <= c.params.items()
    )
    return cell.median


def test_every_experiment_gives_its_checksum_also_under_the_sanitizer(built_in):
    assert not built_in.failures and not built_in.manifest.skipped
    assert len({cell.figure[:2] for cell in built_in.cells}) == 12


def test_memory_is_really_touched_and_bandwidth_is_size_over_time(built_in):
    size = 64 << 20
    assert value(built_in, "memory", "page_faults", size=size) >= size / (2 << 20)
    for metric in ("write", "read"):
        rate = value(built_in, "memory", f"{metric}_bandwidth", size=size)
        assert rate * value(built_in, "memory", metric, size=size) == pytest.approx(size * 1e9)
        assert rate < 1e12


def test_short_operations_are_batched_and_the_clock_is_recorded(built_in):
    (empty, *_) = (c for c in built_in.cells if c.experiment == "call" and not c.params["size"])
    assert empty.clock > 0 and empty.span > 1000 * empty.median


def test_the_control_does_the_baselines_work(built_in):
    counts = {}
    for cell in built_in.manifest.cells:
        counts.setdefault(cell.mechanism, []).append(cell.iterations)
    assert counts["control"] == counts["native"]


@pytest.fixture
def faulty(tmp_path):
    (folder := tmp_path / "faulty").mkdir()
    (folder / "main.c").write_text(FAULTY)
    (folder / "experiment.toml").write_text(
        '[params.loop]\ntype = "text"\ndefault = "full"\n[metrics.time]\nunit = "ns"\n'
    )
    return str(folder)


def test_a_crash_a_hang_and_skipped_work_are_no_samples(tmp_path, faulty):
    # The variable reaches the workload, but not the witness, which has no use for it.
    wraps = [f"{name.lower()}=env {name}=1" for name in ("CRASH", "HANG", "SKIP")]
    found = measure(tmp_path, wrap=wraps, experiments=f"{faulty},startup", timeout="2s", rounds=2)
    failures = {record.mechanism: record for record, _ in found.failures}
    assert {name: record.status for name, record in failures.items()} == {
        "crash": "failed",
        "hang": "timeout",
        "skip": "wrong-checksum",
    }
    assert "SIGABRT" in failures["crash"].detail and "@cb checksum" in failures["skip"].output
    assert {c.mechanism for c in found.cells if c.experiment == "faulty"} == {"native", "control"}
    assert {c.n for c in found.cells if c.experiment == "startup"} == {2}
    assert not processes_naming("loop=full")


def test_an_empty_loop_is_refused(tmp_path, faulty):
    found = measure(tmp_path, mechanisms="native", experiments=faulty, params="loop=empty")
    assert not found.cells and "checksum is zero" in found.failures[0][0].detail


def test_a_command_gets_its_arguments_intact_and_none_of_our_memory(tmp_path):
    awkward = ["a b", "$HOME", "'\"", "{scratch}", "--", "é\n", ""]
    record = 'printf "%s\\0" "$@" > "$0"'
    command = ["sh", "-c", record, str(tmp_path / "seen"), *awkward]
    found = measure(
        tmp_path, mechanisms="native,landlock", command=command, allow_write=[str(tmp_path)]
    )
    assert (tmp_path / "seen").read_text().split("\0")[:-1] == awkward
    assert not found.failures
    assert {cell.metric for cell in found.cells} == {"wall", "cpu", "peak_rss"}
    assert value(found, "command", "peak_rss") < 8 << 20


@pytest.mark.parametrize(("children_write", "mebibytes"), [(0, 32), (1, 128)])
def test_shared_pages_count_once(children_write, mebibytes, tmp_path):
    (tmp_path / "forks.c").write_text(FORKS)
    flags = [f"-DCHILDREN_WRITE={children_write}", "-o", "forks", "forks.c"]
    subprocess.run(["cc", *flags], cwd=tmp_path, check=True)
    found = measure(tmp_path, mechanisms="native", command=[str(tmp_path / "forks")])
    assert value(found, "command", "peak_rss") == pytest.approx(mebibytes << 20, rel=0.1)


def test_shared_pages_count_once_while_processes_come_and_go(tmp_path):
    (tmp_path / "forks.c").write_text(KEEPS_FORKING)
    subprocess.run(["cc", "-fno-builtin", "-o", "forks", "forks.c"], cwd=tmp_path, check=True)
    found = measure(tmp_path, mechanisms="native", command=[str(tmp_path / "forks")], rounds=4)
    # A fork must fall within a sample to be miscounted, and in most launches none does.
    peaks = [peak for cell in found.cells if cell.metric == "peak_rss" for peak in cell.values]
    assert peaks == pytest.approx([32 << 20] * 8, rel=0.1)


def test_a_command_that_a_wall_hinders_fails_or_is_pointed_out(tmp_path, monkeypatch):
    need("bwrap")
    (tmp_path / "here").mkdir()
    (tmp_path / "elsewhere").write_text("data")
    monkeypatch.chdir(tmp_path / "here")
    script = 'cat ../elsewhere || [ "$$" -lt 10 ]'
    found = measure(
        tmp_path, mechanisms="native,landlock,bubblewrap", command=["sh", "-c", script], rounds=20
    )
    ((record, count),) = found.failures
    assert record.mechanism == "landlock" and "Permission denied" in record.output
    # It is dropped after three, when some more rounds may be on their way.
    assert 3 <= count < found.rounds
    (warning,) = (w for w in found.warnings if w.code == "output-differs")
    assert "bubblewrap" in warning.message


def test_a_rebuild_takes_only_a_binary_that_was_built_for_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "p.c").write_text("int main(void) { return 0; }")
    subprocess.run(["cc", "-o", "plain", "p.c"], check=True)
    subprocess.run(["cc", "-static", "-o", "static", "p.c"], check=True)
    found = measure(
        tmp_path,
        mechanisms="native,asan,secret-memory,no-dump",
        command=["./plain"],
        binary=["asan=./plain", "secret-memory=./plain", "no-dump=./static"],
    )
    reasons = {each.what.split()[-1]: each.reason for each in found.manifest.skipped}
    assert "was not built for it" in reasons["asan"]
    assert "nothing can show" in reasons["secret-memory"]
    assert "static" in reasons["no-dump"]
    assert "failed" not in codes(found)
