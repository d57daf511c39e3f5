"""The method, on this machine: agreement with hyperfine, and waste. See also turns.py."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import COMPARTBENCH, output_of, show

from compartbench.analysis.summary import analyse
from compartbench.cli._parsing import parse_options
from compartbench.runner.stages import run_study

SPIN = """
#include <stdlib.h>
int main(int argc, char **argv) {
    unsigned long state = 1;
    for (long step = atol(argv[1]); step; step--) state = state * state + 3;
    return state == 2;
}
"""


def measure(folder: Path, **options: object):
    study = parse_options(**{"rounds": 20, "schedule": "apart", **options}).to_study()
    return analyse(run_study(study, Path(tempfile.mkdtemp(dir=folder))))


def wall(analysis, mechanism: str):
    return next(c for c in analysis.cells if (c.mechanism, c.metric) == (mechanism, "wall"))


def steps_for(folder: Path, program: Path, nanoseconds: float) -> str:
    idle, busy = (
        wall(measure(folder, mechanisms=["native"], command=[str(program), steps]), "native").median
        for steps in ("0", "4000000")
    )
    return str(round(4e6 * (nanoseconds - idle) / (busy - idle)))


def against_hyperfine(folder: Path, program: Path) -> None:
    command, ours, theirs = [str(program), steps_for(folder, program, 1e6)], [], []
    for _ in range(20):
        ours.append(
            wall(
                measure(folder, mechanisms=["native"], command=command, rounds=100), "native"
            ).median
        )
        export = folder / "hyperfine.json"
        output_of("hyperfine", "-N", "-w3", "-r200", "--export-json", export, " ".join(command))
        theirs.append(json.loads(export.read_text())["results"][0]["median"] * 1e9)
    mine, peer = statistics.median(ours), statistics.median(theirs)
    figures = f"{mine / peer:.3f} times hyperfine -N ({mine / 1e6:.3f} ms, {peer / 1e6:.3f} ms)"
    show("a 1 ms command", figures, "0.9 to 1.1", abs(mine / peer - 1) <= 0.1)


def inside_workloads(folder: Path) -> None:
    run = measure(
        folder, mechanisms=["native,control"], experiments=["startup,call,cpu,memory,pipe"]
    ).run
    inside = sum(record.wall for each in run.rounds() for record in each.records) / 1e9
    share = inside / run.manifest.measuring_seconds
    show("measuring phase inside workloads", f"{share:.1%}", "85%", share >= 0.85)


def help_time() -> None:
    commands = [*COMPARTBENCH, "--help"], [sys.executable, "-c", "import typer"]
    times: tuple[list[float], list[float]] = [], []
    for _ in range(20):
        for command, own in zip(commands, times, strict=True):
            start = time.perf_counter()
            subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
            own.append(time.perf_counter() - start)
    ours, bare = map(statistics.median, times)
    show(
        "--help",
        f"{ours / bare:.2f} times importing typer ({ours * 1e3:.0f} ms)",
        "3",
        ours <= 3 * bare,
    )


with tempfile.TemporaryDirectory() as name:
    scratch = Path(name)
    (scratch / "spin.c").write_text(SPIN)
    output_of("cc", "-O2", "-o", scratch / "spin", scratch / "spin.c")
    help_time()
    inside_workloads(scratch)
    against_hyperfine(scratch, scratch / "spin")
