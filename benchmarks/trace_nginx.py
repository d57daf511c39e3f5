"""nginx with TLS: its speed while traced, and a predicted slow-down beside the measured one."""

import platform
import shlex
import tempfile
from pathlib import Path

from common import compartbench, report_json, show

from compartbench.crossings.prediction import measured_costs, scores
from compartbench.crossings.recording import built_tracer
from compartbench.crossings.tally import parse_tally
from compartbench.results.crossings import read_trace

ROUNDS = 16
# Few connections, so that their handshakes weigh little in a short load.
LOAD = "connections=8,warm_up=0s"
EMULATED = "trampoline-syscall"


def main(folder: Path) -> None:
    compartbench(
        "trace", "--out", folder / "trace", "-e", "nginx", "--param", f"{LOAD},duration=4s"
    )
    call = ["-e", "call", "--param", "size=0", "--rounds", 20, "--out", folder / "call"]
    compartbench("run", "-m", f"native,{EMULATED}", *call)
    with built_tracer(platform.machine()) as tracer:
        arena = tracer.new_arena()
        ours = tracer.launch([], {}, COMPARTBENCH_TRACE=str(arena))[1]
        wrap = "traced=" + shlex.join(f"{name}={value}" for name, value in ours.items())
        load = ["--param", f"{LOAD},duration=1s", "--rounds", ROUNDS, "--out", folder / "run"]
        compartbench("run", "-e", "nginx", "-m", f"native,{EMULATED}", "--wrap", wrap, *load)
        counted = sum(
            n for key, n in parse_tally(tracer.tally("read", arena)).items() if "call" in key
        )
    cells = {(c["mechanism"], c["metric"]): c for c in report_json(folder / "run")["cells"]}

    def ratio(mechanism: str, metric: str) -> str:
        cell = cells[mechanism, metric]
        return "{:.1%} ({:.1%} to {:.1%})".format(cell["ratio"], *cell["ratio_ci"])

    measured = f"{ratio('traced', 'throughput')}, with {counted:,} calls counted"
    is_met = cells["traced", "throughput"]["ratio"] >= 0.97 and counted > 0
    show("traced nginx, throughput over native", measured, "97%", is_met)
    print(f"       its CPU time per request: {ratio('traced', 'cpu_per_request')}")
    print(f"       the control's throughput: {ratio('control', 'throughput')}")

    trace = read_trace(folder / "trace")
    crossings, cost = scores(trace, {})[-1].crossings, measured_costs(folder / "call")[EMULATED]
    predicted = 1 + crossings * cost.mean / trace.cpu
    print(f"       {crossings / trace.units:.0f} crossings a request, at {cost}")
    for what, slowed in (
        ("CPU time per request", cells[EMULATED, "cpu_per_request"]["ratio"]),
        ("throughput", 1 / cells[EMULATED, "throughput"]["ratio"]),
    ):
        error = predicted / slowed - 1
        measured = f"predicted {predicted:.2f}x, measured {slowed:.2f}x: {error:+.1%}"
        show(f"slow-down under {EMULATED}, by {what}", measured, "15%", abs(error) <= 0.15)


with tempfile.TemporaryDirectory() as name:
    main(Path(name))
