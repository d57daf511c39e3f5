"""An open under the model of Citadel's design, beside native and beside the published ratios."""

import sys
import tempfile
from pathlib import Path

from common import cells_of, compartbench, show

ROUNDS = int(sys.argv[1]) if sys.argv[1:] else 20
CACHED, UNCACHED = "citadel-model-tainted", "citadel-model-uncached"


def run(out: Path, mechanisms: str, params: str, rounds: int) -> dict[tuple[str, str], dict]:
    options = ["--param", f"call=open,{params}", "--schedule", "apart", "--rounds", rounds]
    compartbench("run", "-m", f"native,{mechanisms}", "-e", "syscalls", *options, "--out", out)
    return cells_of(out)


def described(cells: dict[tuple[str, str], dict], mechanism: str) -> str:
    time, native = cells[mechanism, "time"], cells["native", "time"]
    counts = [
        f"{cells[mechanism, name]['mean']:,.0f} {name}"
        for name in ("hits", "misses", "renewals")
        if (mechanism, name) in cells
    ]
    times = f"{time['median']:,.0f} ns against {native['median']:,.0f} ns"
    return f"{time['ratio']:.2f} times native ({', '.join([times, *counts])})"


with tempfile.TemporaryDirectory() as name:
    cells = run(Path(name, "short"), f"{CACHED},{UNCACHED},monitor", "iterations=10000", ROUNDS)
    is_cached = cells[CACHED, "hits"]["mean"] == 10000
    met = is_cached and cells[CACHED, "time"]["ratio"] <= 4
    show("a cached open", described(cells, CACHED), "at most 4; published 3.6", met)
    print(f"       a miss: {described(cells, UNCACHED)}; published 30")
    print(f"       a hit in the seccomp monitor: {described(cells, 'monitor')}")
    cells = run(Path(name, "renewing"), CACHED, "iterations=200000,lifetime=150ms", 3)
    print(f"       with grants of 150 ms: {described(cells, CACHED)}")
