"""The harness's count of iterations, on a made-up clock whose interruptions are known."""

import subprocess

import pytest
from support import need

from compartbench.building.programs import HARNESS

TARGET = 15_000_000
# Each iteration takes `each` ns. After each `quantum` of work, others have the core for `away`.
PROGRAM = """
#include "compartbench.h"
static uint64_t now, worked;
uint64_t __wrap_cb_now(void) { return now; }
static uint64_t run(uint64_t iterations) {
    uint64_t work = iterations * cb_number("each"), quantum = cb_number("quantum");
    now += work + ((worked + work) / quantum - worked / quantum) * cb_number("away");
    worked += work;
    return iterations;
}
int main(int argc, char **argv) { return cb_main(argc, argv, &(struct cb_workload){.run = run}); }
"""


@pytest.fixture(scope="module")
def count(tmp_path_factory):
    need("cc")
    folder = tmp_path_factory.mktemp("calibration")
    (folder / "main.c").write_text(PROGRAM)
    flags = [f"-I{HARNESS[0].parent}", "-Wl,--wrap=cb_now"]
    subprocess.run(["cc", *flags, "-o", "loop", "main.c", *HARNESS], cwd=folder, check=True)

    def calibrated(**numbers):
        words = [f"{name}={value}" for name, value in numbers.items()]
        said = subprocess.check_output([folder / "loop", f"cb-calibrate={TARGET}", *words])
        return int(said.split()[-1])

    return calibrated


@pytest.mark.parametrize("each", [3, 1200, 70_000])
@pytest.mark.parametrize("quantum", [700_000, 1_000_000, 3_000_000])
@pytest.mark.parametrize("neighbours", [0, 1, 4])
def test_neighbours_do_not_change_the_count(count, each, quantum, neighbours):
    found = count(each=each, quantum=quantum, away=neighbours * quantum)
    assert found == pytest.approx(TARGET / each, rel=0.01)


def test_work_that_is_longer_than_a_sample_is_done_once(count):
    assert count(each=4 * TARGET, quantum=TARGET, away=0) == 1
