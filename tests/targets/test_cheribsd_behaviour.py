"""Where CheriBSD behaves otherwise than Linux, or than its manual suggests."""

import os
import subprocess

import pytest
from measuring import codes, measure, probe
from support import lacking
from targets.standin import SOURCE

from compartbench.definitions import PACKAGE
from compartbench.measure.instruments.pmcstat import add_up
from compartbench.mechanisms.model import load_mechanism
from compartbench.policy.naming import sonames_on
from compartbench.report.sections import counts, experiments
from compartbench.runner.doctor import diagnose
from compartbench.study.model import Study

TWO_THREADS = """
#define _GNU_SOURCE
#include "harness/pin.h"
#include <pthread.h>
#include <stdio.h>
static void *second(void *list) { pin_to_cores(list, 1); printf("%d ", sched_getcpu()); return 0; }
int main(int argc, char **argv) {
    pthread_t thread;
    pin_to_cores(argv[1], 0);
    pthread_create(&thread, 0, second, argv[1]);
    pthread_join(thread, 0);
    printf("%d", sched_getcpu());
}
"""
# Our trials have left a load average of 2. One thread of another program is running.
ONE_OTHER = """
#include "supervisor/system.c"
int getloadavg(double *load, int count) { *load = 2.5; return 1; }
int sysctl(const int *name, unsigned length, void *old, size_t *size, const void *new, size_t n) {
    struct kinfo_proc table[] = {
        {11, SRUN, P_KPROC}, {getpid(), SRUN}, {1, SSLEEP}, {-5, SSLEEP}, {-5, SRUN}};
    *size = sizeof table - (name[2] & KERN_PROC_INC_THREAD ? 0 : sizeof *table);
    if (old) memcpy(old, table, *size);
    return 0;
}
int main(void) { printf("%g", other_runnable_tasks()); }
"""


def as_freebsd(folder, source, *arguments):
    (folder / "main.c").write_text(source)
    flags = ["-U__linux__", "-D__FreeBSD__", f"-I{SOURCE}/include", f"-I{PACKAGE}/native"]
    subprocess.run(["cc", *flags, "-pthread", "main.c"], cwd=folder, check=True)
    return subprocess.check_output([folder / "a.out", *arguments], text=True)


def test_pinning_moves_one_thread(tmp_path):
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < 2:
        lacking("it takes two cores")
    assert as_freebsd(tmp_path, TWO_THREADS, f"{cores[0]},{cores[1]}") == f"{cores[1]} {cores[0]}"


def test_our_own_work_is_no_load(tmp_path):
    assert as_freebsd(tmp_path, ONE_OTHER) == "1"


def test_a_purecap_command_under_native_and_revocation(morello, tmp_path):
    source = "#include <unistd.h>\nint main(int count, char **_) { usleep(150000); }"
    (tmp_path / "main.c").write_text(source)
    subprocess.run(["cc", "-o", "program", "main.c"], cwd=tmp_path, check=True)
    steps = ["purecap-revocation", "purecap-revocation-sync"]
    program = str(tmp_path / "program")
    binaries = [f"{name}={program}" for name in steps]
    found = measure(tmp_path, mechanisms=["native", *steps], binary=binaries, command=[program])
    said = {each.code: each.message for each in found.warnings}
    assert f"Under native, {program} is built for the purecap ABI" in said["already-protected"]
    assert said["unseen-cost"].startswith("Under purecap-revocation, a kernel process does its")
    assert said["unseen-cost"] in [getattr(b, "text", "") for b in experiments.blocks(found)]
    assert "_RUNTIME_REVOCATION_SYNC_REVOKE=1" in found.mechanisms[steps[1]].launch
    assert "peak_rss" in {cell.metric for cell in found.cells}


def test_a_short_hybrid_command_has_no_peak_and_no_protection(morello, tmp_path):
    found = measure(tmp_path, mechanisms="native", command=["true"], rounds=2)
    records = [record for each in found.run.rounds() for record in each.records]
    assert [("peak_rss" in r.values) for r in records] == [r.wall >= 1e8 for r in records]
    assert codes(found) & {"peak-unavailable", "already-protected"} == {"peak-unavailable"}


def test_crossings_are_called_an_estimate(morello, tmp_path):
    options = {"experiments": "call", "params": "size=0,trials=2", "measure": ["c18n-crossings"]}
    found = measure(tmp_path, mechanisms="purecap-revocation-c18n", **options)
    _, table, estimate, sweeps = counts.blocks(found)
    assert table.rows[0][-1] == "1.00"
    assert "an estimate" in estimate.text and "counters miss them" in sweeps.text
    facts = {fact.name: fact.value for fact in found.manifest.facts}
    assert facts["c18n wraps function pointers"] == "0"


@pytest.mark.parametrize(
    ("variable", "value", "refused", "reason"),
    [
        ("STANDIN_KERNEL", "NOCAPREVOKE", "purecap-revocation", "has no heap revocation"),
        ("STANDIN_ABI", "riscv64c", "purecap-c18n", "has no library compartments"),
    ],
)
def test_a_missing_feature_refuses_only_its_steps(morello, variable, value, refused, reason):
    morello.setenv(variable, value)
    found = diagnose(Study(), [load_mechanism("purecap"), load_mechanism(refused)])
    (_, working), (_, problem) = found.mechanisms
    assert working is None and reason in problem


def test_the_bitmap_of_risc_v_is_left_alone(morello, tmp_path):
    morello.setenv("STANDIN_ABI", "riscv64c")
    options = {"probes": "memory-visibility", "params": "subject=pipe,reader=same-user"}
    (result,) = probe(tmp_path, mechanisms="native", allow_crash_risk=True, **options).values()
    assert "pipe: rw--- 2113536 KiB the revocation bitmap" in result.regions


def test_libraries_of_the_benchmark_abi_are_found(tmp_path):
    folder = tmp_path / "usr/local64cb/lib"
    folder.mkdir(parents=True)
    build = ["cc", "-shared", "-Wl,-soname,libgrpc.so.31", "-o", "libgrpc.so", "-xc", "/dev/null"]
    subprocess.run(build, cwd=folder, check=True)
    assert sonames_on(str(tmp_path), ["libgrpc.so.29"]) == {"libgrpc.so.31"}


@pytest.mark.parametrize("text", ["# p/A p/B\n 1 20 \n# p/A p/B\n 3 40 ", "# p/A p/B\n1 20 3 40 "])
def test_pmcstats_rows_add_up_with_or_without_line_ends(text):
    assert add_up(text, ["A", "B"]) == {"A": 4, "B": 60}
