"""nginx with TLS: its speed while traced, and a predicted slow-down beside the measured one."""

import platform
import shlex
import statistics
import tempfile
from pathlib import Path

from common import compartbench, report_json, show

from compartbench.crossings.prediction import measured_costs, scores
from compartbench.crossings.recording import built_tracer
from compartbench.crossings.tally import parse_tally
from compartbench.results.crossings import read_trace

# Enough for an interval of a few per cent, where one load differs from the next by ten.
ROUNDS = 100
TRIES = 7
# Few connections, so that their handshakes weigh little in a short load.
LOAD = "connections=8,warm_up=0s"
EMULATED = "trampoline-syscall"


def cells_of(run: Path) -> dict[tuple[str, str], dict]:
    return {(cell["mechanism"], cell["metric"]): cell for cell in report_json(run)["cells"]}


def speed_while_traced(run: Path) -> None:
    with built_tracer(platform.machine()) as tracer:
        arena = tracer.new_arena()
        ours = tracer.launch([], {}, COMPARTBENCH_TRACE=str(arena))[1]
        wrap = "traced=" + shlex.join(f"{name}={value}" for name, value in ours.items())
        load = ["--param", f"{LOAD},duration=500ms", "--rounds", ROUNDS, "--out", run]
        compartbench("run", "-e", "nginx", "-m", "native", "--wrap", wrap, *load)
        tally = parse_tally(tracer.tally("read", arena))
    counted, cells = sum(n for key, n in tally.items() if "call" in key), cells_of(run)

    def ratio(mechanism: str, metric: str) -> str:
        cell = cells[mechanism, metric]
        return "{:.1%} ({:.1%} to {:.1%})".format(cell["ratio"], *cell["ratio_ci"])

    measured = f"{ratio('traced', 'throughput')}, with {counted:,} calls counted"
    is_met = cells["traced", "throughput"]["ratio"] >= 0.97 and counted > 0
    show("traced nginx, throughput over native", measured, "97%", is_met)
    print(f"       its CPU time per request: {ratio('traced', 'cpu_per_request')}")
    print(f"       the control's throughput: {ratio('control', 'throughput')}")


def prediction_error(folder: Path) -> float:
    """Of one trace, one cost and one comparison, made back to back as a user would."""
    load = ["-e", "nginx", "--param", f"{LOAD},duration=1s"]
    mechanisms = ["-m", f"native,{EMULATED}"]
    compartbench("trace", *load, "--out", folder / "trace")
    call = ["-e", "call", "--param", "size=0", "--rounds", 10]
    compartbench("run", *call, *mechanisms, "--out", folder / "call")
    compartbench("run", *load, *mechanisms, "--rounds", 4, "--out", folder / "run")

    trace = read_trace(folder / "trace")
    crossings, cost = scores(trace, {})[-1].crossings, measured_costs(folder / "call")[EMULATED]
    predicted = 1 + crossings * cost.mean / trace.cpu
    measured = 1 / cells_of(folder / "run")[EMULATED, "throughput"]["ratio"]
    print(
        f"       {crossings / trace.units:.0f} crossings a request at {cost.mean:.0f} ns: "
        f"predicted {predicted:.2f}x, measured {measured:.2f}x",
        flush=True,
    )
    return predicted / measured - 1


with tempfile.TemporaryDirectory() as name:
    errors = [prediction_error(Path(name, str(attempt))) for attempt in range(TRIES)]
    error = statistics.median(errors)
    spread = f"{error:+.1%} (median of {TRIES}; {min(errors):+.1%} to {max(errors):+.1%})"
    show(f"predicted slow-down under {EMULATED}, error", spread, "15%", abs(error) <= 0.15)
    speed_while_traced(Path(name, "traced"))
