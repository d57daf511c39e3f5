"""nginx with TLS: its speed while traced, beside native."""

import platform
import shlex
import tempfile
from pathlib import Path

from common import cells_of, compartbench, show

from compartbench.tracing.recording import built_tracer
from compartbench.tracing.tally import parse_tally

BUDGET = "140s"
# Enough connections that the server never sleeps, since a wake-up's cost varies most.
LOAD = "connections=32,warm_up=0s"


def speed_while_traced(run: Path) -> None:
    with built_tracer(platform.machine()) as tracer:
        arena = tracer.new_arena()
        ours = tracer.launch([], {}, arena)[1]
        wrap = "traced=" + shlex.join(f"{name}={value}" for name, value in ours.items())
        load = [
            "--param",
            f"{LOAD},duration=1s",
            "--budget",
            BUDGET,
            "--schedule",
            "turns",
            "--out",
            run,
        ]
        compartbench("run", "-e", "nginx", "-m", "native", "--wrap", wrap, *load)
        tally = parse_tally(tracer.tally("read", arena))
    counted, cells = sum(n for key, n in tally.items() if "call" in key), cells_of(run)

    def ratio(mechanism: str, metric: str) -> str:
        cell = cells[mechanism, metric]
        return "{:.1%} ({:.1%} to {:.1%})".format(cell["ratio"], *cell["ratio_ci"])

    measured = f"{ratio('traced', 'throughput')}, with {counted:,} calls counted"
    is_met = cells["traced", "throughput"]["ratio_ci"][0] >= 0.97 and counted > 0
    show("traced nginx, throughput over native", measured, "an interval above 97%", is_met)
    print(f"       its CPU time per request: {ratio('traced', 'cpu_per_request')}")
    print(f"       the control's throughput: {ratio('control', 'throughput')}")


with tempfile.TemporaryDirectory() as name:
    speed_while_traced(Path(name, "run"))
