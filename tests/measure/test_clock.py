"""A clock that is slow to read must not pass for slow work."""

import subprocess

import pytest
from measuring import measure
from support import need

SLOW_CLOCK = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <time.h>
int clock_gettime(clockid_t clock, struct timespec *now) {
    int (*real)(clockid_t, struct timespec *) = dlsym(RTLD_NEXT, "clock_gettime");
    struct timespec start;
    real(clock, &start);
    do real(clock, now);
    while ((now->tv_sec - start.tv_sec) * 1000000000 + now->tv_nsec - start.tv_nsec < 20000);
    return 0;
}
"""
KNOWN_SPANS = """
#include "compartbench.h"
static uint64_t run(uint64_t iterations) {
    uint64_t start = cb_now(), wall = cb_wall_clock();
    while (cb_wall_clock() - wall < 50000000) {}
    wall = cb_wall_clock() - wall;
    cb_add_time("waited", start, 1);
    cb_add_count("wall", wall, 1);
    cb_add_time("empty", cb_now(), 1);
    return iterations;
}
int main(int argc, char **argv) { return cb_main(argc, argv, &(struct cb_workload){.run = run}); }
"""
METRICS = '[metrics]\nwaited.unit = "ns"\nwall.unit = "ns"\nempty.unit = "ns"\n'


@pytest.fixture(scope="module")
def records(tmp_path_factory):
    need("runsc")
    folder = tmp_path_factory.mktemp("clock")
    (folder / "slow.c").write_text(SLOW_CLOCK)
    subprocess.run(["cc", "-shared", "-fPIC", "-o", "slow.so", "slow.c"], cwd=folder, check=True)
    (spans := folder / "spans").mkdir()
    (spans / "main.c").write_text(KNOWN_SPANS)
    (spans / "experiment.toml").write_text(METRICS)
    found = measure(
        folder,
        mechanisms="native,gvisor",
        wrap=f"slow=env LD_PRELOAD={folder}/slow.so",
        experiments=str(spans),
        params="iterations=1",
        rounds=3,
    )
    assert not found.failures
    return [record for each in found.run.rounds() for record in each.records]


@pytest.mark.parametrize("mechanism", ["slow", "gvisor"])
def test_the_counter_stands_in_for_a_slow_clock_and_keeps_its_time(records, mechanism):
    own = [record for record in records if record.mechanism == mechanism]
    assert min(record.clock_cost for record in own) < 500
    assert min(abs(r.values["waited"] / r.values["wall"] - 1) for r in own) < 0.01
    assert mechanism == "gvisor" or all("processor's counter" in r.detail for r in own)


def test_one_reading_is_taken_from_each_span(records):
    for record in records:
        expected = max(record.spans["empty"] - record.clock_cost, 0)
        assert record.values["empty"] == pytest.approx(expected)
