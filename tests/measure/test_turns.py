"""Turns on the real supervisor. Nothing here asserts a time that noise could break."""

import shlex
import signal
from collections import Counter

import pytest
from measuring import codes, measure
from support import need, processes_naming, wait_until
from targets.runs import start

SPIN = "i=0; while [ $i -lt 30000 ]; do i=$((i + 1)); done"
LOGGING_LOOP = r"""
#include "compartbench.h"
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int log_file;

static void set_up(void) {
    log_file = open(cb_text("log"), O_WRONLY | O_APPEND | O_CREAT, 0666);
    const char *padding = getenv("COMPARTBENCH_PADDING");
    if (padding)
        dprintf(log_file, "layout %zu/%s\n", strlen(padding), cb_text("cb-shift"));
}

static uint64_t run(uint64_t iterations) {
    uint64_t start = cb_now();
    if (cb_text_or("cb-slices", NULL))
        dprintf(log_file, "turn %d\n", (int)getpid());
    cb_add_time("time", start, iterations);
    return iterations;
}

int main(int argc, char **argv) {
    return cb_main(argc, argv, &(struct cb_workload){.set_up = set_up, .run = run});
}
"""


def schedules(analysis, metric):
    return {cell.mechanism: cell.schedule for cell in analysis.cells if cell.metric == metric}


def planned(analysis):
    return {cell.mechanism: cell.apart_because or cell.schedule for cell in analysis.manifest.cells}


def command(folder, script, **options):
    options = {"mechanisms": "native", "schedule": "auto", **options}
    return measure(folder, command=["sh", "-c", script], **options)


@pytest.fixture(scope="module")
def loop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("loop")
    (folder / "logging").mkdir()
    (folder / "logging/logging.c").write_text(LOGGING_LOOP)
    (folder / "logging/experiment.toml").write_text(
        f'params.log = {{ type = "text", default = "{folder}/log" }}\nmetrics.time.unit = "ns"\n'
    )
    found = measure(
        folder,
        mechanisms="native,no-dump",
        experiments=str(folder / "logging"),
        params="iterations=400",
        schedule="auto",
        rounds=3,
    )
    return found, [line.split() for line in (folder / "log").read_text().splitlines()]


def test_loops_take_short_turns_in_a_fresh_order_each_time(loop):
    _, log = loop
    turns = [process for what, process in log if what == "turn"]
    # Each round: four warm-ups, then forty cycles of four turns, each a warm-up and a slice.
    assert len(turns) == 3 * (4 + 40 * 4 * 2)
    cycles = [turns[start : start + 8] for start in range(4, 4 + 320, 8)]
    assert all(cycle[::2] == cycle[1::2] and len(set(cycle)) == 4 for cycle in cycles)
    assert len(set(map(tuple, cycles))) > 10


def test_a_launch_is_one_sample_and_absolute_times_are_from_rounds_apart(loop):
    found, _ = loop
    assert [(len(each.records), len(each.turns)) for each in found.run.rounds()] == [(4, 4)] * 3
    assert {(cell.n, len(cell.in_turns.totals)) for cell in found.cells} == {(3, 3)}


def test_each_round_has_one_layout_for_all_mechanisms(loop):
    layouts = Counter(layout for what, layout in loop[1] if what == "layout")
    assert list(layouts.values()) == [8, 8, 8]


def test_a_preloading_mechanism_gets_an_inert_parent(loop):
    found, _ = loop
    assert list(found.mechanisms) == ["native", "control", "preload", "no-dump"]
    assert found.cells[-1].versus_parent.against == "preload"
    assert found.mechanisms["preload"].verified


def test_commands_take_turns_on_one_core_each_with_its_own_scratch(tmp_path):
    on_one_core = "case $TMPDIR in */scratch-*) [ $(nproc) = 1 ]; esac"
    script = f'mkdir "$TMPDIR/mine" || exit; {SPIN}; {on_one_core}'
    found = command(tmp_path, script, wrap=["nap=sh -c 'sleep 0.3; exec \"$@\"' nap"], rounds=2)
    assert set(planned(found).values()) == {"turns"}
    assert {record.status for each in found.run.rounds() for record in each.turns} == {"ok"}
    assert set(schedules(found, "peak_rss").values()) == {"apart"}
    wall = next(c for c in found.cells if (c.metric, c.mechanism) == ("wall", "nap"))
    assert wall.values.min() > 0.3e9


@pytest.mark.parametrize(
    ("script", "why"),
    [
        (f"{SPIN}; sleep 1", "it waits"),
        (f"for n in 1 2 3; do ({SPIN}) & done; wait", "several cores"),
    ],
)
def test_what_does_not_suit_turns_runs_apart_and_says_why(script, why, tmp_path):
    found = command(tmp_path, script)
    assert all(why in reason for reason in planned(found).values())
    assert not any(each.turns for each in found.run.rounds())


def test_copies_that_would_write_one_file_run_apart_even_on_request(tmp_path):
    need("strace")
    script = f"{SPIN}; echo x > {shlex.quote(str(tmp_path))}/out"
    found = command(tmp_path, script, schedule="turns", allow_write=[str(tmp_path)])
    assert "turns" not in planned(found).values()
    assert "ran-apart" in codes(found)


def test_what_fails_only_in_turns_is_decided_apart(tmp_path):
    in_a_seat = "case $TMPDIR in */scratch-*) exit 3; esac"
    found = command(tmp_path, in_a_seat, schedule="turns", rounds=2)
    assert not found.failures
    assert [len(each.turns) for each in found.run.rounds()] == [2, 0]
    assert set(schedules(found, "cpu").values()) == {"apart"}
    assert "ran-apart" in codes(found)


def test_servers_stay_up_together_and_get_bursts(tmp_path):
    need("nginx", "wrk")
    options = {"params": "protocol=http,connections=4,duration=600ms", "schedule": "turns"}
    found = measure(tmp_path, mechanisms="native,seccomp", experiments="nginx", **options)
    (finished,) = found.run.rounds()
    assert [record.status for record in finished.turns] == ["ok"] * 3
    assert all(
        set(r.steady) == {"throughput", "bandwidth", "transfer_rate", "cpu_per_request"}
        for r in finished.turns
    )
    assert set(schedules(found, "throughput").values()) == {"turns"}
    assert set(schedules(found, "latency_p99").values()) == {"apart"}


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_nothing_outlives_a_run_that_ends_in_the_middle_of_turns(ending, tmp_path):
    seated = tmp_path / "seated"
    script = f"case $TMPDIR in */scratch-*) echo >> {seated}; while :; do :; done; esac"
    options = ("--schedule", "turns", "--rounds", 5, "--out", tmp_path / "run")
    process = start("run", "-m", "native", *options, "--", "sh", "-c", script)
    wait_until(lambda: seated.exists() and len(seated.read_text()) == 2, process)
    process.send_signal(ending)
    process.communicate()
    wait_until(lambda: not processes_naming(seated))
