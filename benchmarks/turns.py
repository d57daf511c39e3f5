"""Turns beside rounds run apart: turns.py [--busy] [PART...]

--busy keeps a neighbour running, which computes in fits and starts and sweeps the caches.
The parts are width, power, alarms, sizes and default. Without one, all are run.
"""

import json
import math
import random
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, nullcontext
from pathlib import Path

from common import compartbench, output_of, report_json, show
from scipy.stats import ttest_ind

from compartbench.analysis.comparing import pairs
from compartbench.analysis.statistics import paired
from compartbench.analysis.summary import analyse
from compartbench.cli._parsing import parse_options
from compartbench.results.folder import SAMPLES, RunWriter
from compartbench.results.run import open_run
from compartbench.runner.stages import run_study

PLANTED = str(Path(__file__).with_name("planted"))
NEIGHBOUR = """
import random, time
block = bytearray(32 << 20)
while True:
    until = time.monotonic() + random.uniform(0.02, 0.4)
    while time.monotonic() < until:
        block[:] = bytes(len(block))
    time.sleep(random.uniform(0, 0.1))
"""
SPIN = """
#include <stdlib.h>
int main(int argc, char **argv) {
    unsigned long state = 1, steps = atol(argv[1]) / 1000 * atol(getenv("WORK"));
    for (; steps; steps--) state = state * state + 3;
    return state == 2;
}
"""
QUERY = """
with recursive n(i) as (select 1 union all select i + 1 from n limit 400000)
select sum(i * i % 7) from n
"""


@contextmanager
def neighbour():
    with subprocess.Popen([sys.executable, "-c", NEIGHBOUR]) as process:
        try:
            yield
        finally:
            process.kill()


def measure(folder: Path, **options):
    study = parse_options(**options).to_study()
    return analyse(run_study(study, Path(tempfile.mkdtemp(dir=folder))))


def cell_of(analysis, mechanism: str, metric: str):
    return next(c for c in analysis.cells if (c.mechanism, c.metric) == (mechanism, metric))


def half_width(comparison) -> float:
    return math.log(comparison.interval[1] / comparison.ratio)


def spin_for(folder: Path, seconds: float) -> list[str]:
    (folder / "spin.c").write_text(SPIN)
    output_of("cc", "-O2", "-o", folder / "spin", folder / "spin.c")
    began = time.perf_counter()
    output_of("env", "WORK=1000", folder / "spin", 10**8)
    return [str(folder / "spin"), str(round(1e8 * seconds / (time.perf_counter() - began)))]


def width(folder: Path) -> None:
    """Each round runs both schedules, so they have the same count. Their time is allowed for."""
    numbers, rng = folder / "numbers", random.Random(1)
    numbers.write_text("".join(f"{rng.random()}\n" for _ in range(100_000)))
    gains = []
    for command in (
        ["gzip", "-c", str(numbers)],
        ["sort", "--parallel=1", "-n", str(numbers)],
        ["/usr/bin/python3", "-c", "print(sum(i * i for i in range(1_500_000)))"],
        ["sqlite3", ":memory:", QUERY],
    ):
        found = measure(
            folder, mechanisms=["native"], command=command, rounds=20, allow_read=[str(folder)]
        )
        base, control = (cell_of(found, name, "cpu") for name in ("native", "control"))
        apart = half_width(paired(*pairs(control, base)))
        in_turns = half_width(paired(control.in_turns.totals, base.in_turns.totals))
        gains.append(apart / in_turns * math.sqrt(base.mean / base.in_turns.totals.mean()))
        wall = half_width(cell_of(found, "control", "wall").versus_baseline)
        print(
            f"       {Path(command[0]).name}, {base.median / 1e6:.0f} ms: CPU time ±{apart:.2%} "
            f"apart, ±{in_turns:.2%} in turns, {gains[-1]:.1f} times; elapsed time ±{wall:.2%}",
            flush=True,
        )
    gain = statistics.median(gains)
    show("intervals in the same time", f"{gain:.1f} times narrower in turns", "4", gain >= 4)


def hyperfine_finds_it(folder: Path, command: list[str], runs: int) -> bool:
    """Welch's test on its times, at the level of our intervals."""
    export, lines = (
        folder / "peer.json",
        [f"env WORK={n} {' '.join(command)}" for n in (1000, 1010)],
    )
    output_of("hyperfine", "-N", "-w1", f"-r{runs}", "--export-json", export, *lines)
    base, slow = (each["times"] for each in json.loads(export.read_text())["results"])
    test = ttest_ind(slow, base, equal_var=False)
    return test.pvalue < 0.05 and test.statistic > 0


def power(folder: Path) -> None:
    command, ours, theirs = spin_for(folder, 0.05), [], 0
    wrap = ["base=env WORK=1000", "slow=env WORK=1010"]
    for _ in range(10):
        options = {"wrap": wrap, "mechanisms": ["base,slow"], "budget": "10s", "margin": "0.5%"}
        found = measure(folder, command=command, **options)
        ours.append([cell_of(found, "slow", m).versus_baseline for m in ("cpu", "wall")])
        theirs += hyperfine_finds_it(folder, command, runs=100)
    cpu, wall = (sum(each[index].verdict == "worse" for each in ours) for index in (0, 1))
    ratios = sorted(each[0].ratio for each in ours)
    measured = (
        f"found in {cpu} of 10 tries of 10 s (ratios {ratios[0]:.4f} to {ratios[-1]:.4f}; in "
        f"elapsed time, {wall}); hyperfine, {theirs}"
    )
    show("a planted 1% slow-down", measured, "9", cpu >= 9)


def alarms(folder: Path) -> None:
    """One long run is cut into 200 of ten rounds, and each is analysed as a run of its own."""
    options = {"wrap": ["base=env WORK=1000"], "mechanisms": ["base"], "schedule": "turns"}
    run = measure(folder, command=spin_for(folder, 0.011), rounds=2000, **options).run
    rounds = list(run.rounds())
    for schedule in ("turns", "apart"):
        verdicts = intervals = 0
        for start in range(0, 2000, 10):
            with RunWriter(part := Path(tempfile.mkdtemp(dir=folder))) as writer:
                writer.write_manifest(run.manifest)
                for each in rounds[start : start + 10]:
                    kept = {} if schedule == "turns" else {"turns": []}
                    writer.append(SAMPLES, each.model_copy(update=kept))
            found = analyse(open_run(part))
            verdicts += any(c.versus_baseline.significant for c in found.cells if c.versus_baseline)
            intervals += cell_of(found, "control", "cpu").versus_baseline.p < 0.05
        measured = f"{verdicts} of 200 runs; {intervals} intervals of CPU time exclude 1"
        show(f"false alarms, {schedule}", measured, "16", max(verdicts, intervals) <= 16)


def sizes(folder: Path) -> None:
    planted = {"two": 0.02, "twenty": 0.2, "triple": 2}
    wrap = [f"{name}=env WORK={round(1000 * (1 + size))}" for name, size in planted.items()]
    options = {"wrap": ["base=env WORK=1000", *wrap], "mechanisms": ["base", *planted]}
    for job, iterations in (("compute", 8000), ("cache", 200), ("bursts", 8000)):
        params = [f"job={job},iterations={iterations}"]
        found = measure(folder, experiments=[PLANTED], params=params, budget="30s", **options)
        seen = {name: cell_of(found, name, "time").versus_baseline for name in planted}
        text = ", ".join(
            f"{c.ratio - 1:+.2%} ±{half_width(c):.2%} ({c.schedule})" for c in seen.values()
        )
        is_met = all(
            abs(seen[name].ratio - 1 - size) <= size / 10 for name, size in planted.items()
        )
        show(f"2%, 20% and 200% planted in '{job}'", text, "within a tenth of each", is_met)


def default(folder: Path) -> None:
    began = time.monotonic()
    compartbench("run", "--out", folder / "default")
    seconds, report = time.monotonic() - began, report_json(folder / "default")
    cells = [cell for cell in report["cells"] if cell["headline"] and cell["ratio"]]
    decided = sum(cell["verdict"] in ("worse", "better", "same") for cell in cells)
    measured = f"{decided} of {len(cells)} headline figures decided in {seconds:.0f} s"
    show(
        "the default study",
        measured,
        "nine in ten, 120 s",
        decided >= 0.9 * len(cells) and seconds <= 120,
    )
    for cell in (each for each in cells if each["verdict"] == "better"):
        what = f"{cell['experiment']} {cell['metric']} {cell['params']}"
        print(f"       faster than native: {cell['mechanism']}, {what}, {cell['ratio']:.3f}")


PARTS = {part.__name__: part for part in (width, power, alarms, sizes, default)}
with neighbour() if "--busy" in sys.argv else nullcontext():
    for name in [word for word in sys.argv[1:] if word != "--busy"] or PARTS:
        with tempfile.TemporaryDirectory() as scratch:
            PARTS[name](Path(scratch))
