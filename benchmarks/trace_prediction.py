"""nginx with TLS under `trampoline-syscall`: the predicted slow-down beside the measured one."""

import statistics
import tempfile
from pathlib import Path

from common import cells_of, compartbench, show

from compartbench.policy.prediction import measured_costs, scores
from compartbench.results.crossings import read_trace

TRIES = 4
EMULATED = "trampoline-syscall"


def prediction(folder: Path, connections: int) -> tuple[float, bool]:
    """Its error, and whether its range holds. One trace, one cost and one comparison."""
    load = ["-e", "nginx", "--param", f"connections={connections},warm_up=0s,duration=1s"]
    mechanisms = ["-m", f"native,{EMULATED}"]
    compartbench("trace", *load, "--out", folder / "trace")
    call = ["-e", "call", "--param", "size=0", "--rounds", 10]
    compartbench("run", *call, *mechanisms, "--out", folder / "call")
    compartbench("run", *load, *mechanisms, "--rounds", 1, "--out", folder / "run")

    trace = read_trace(folder / "trace")
    crossings, cost = scores(trace, {})[-1].crossings, measured_costs(folder / "call")[EMULATED]
    predicted, low, high = (1 + crossings * each / trace.cpu for each in (cost.mean, *cost.likely))
    measured = cells_of(folder / "run")[EMULATED, "cpu_per_request"]["ratio"]
    print(
        f"       {crossings / trace.units:.0f} crossings a request at {cost.mean:.0f} ns: "
        f"predicted {predicted:.2f}x ({low:.2f} to {high:.2f}), measured {measured:.2f}x",
        flush=True,
    )
    return predicted / measured - 1, low <= measured <= high


# With one connection the server wakes its client for each reply; with eight, only once slowed.
for connections in (1, 8):
    with tempfile.TemporaryDirectory() as name:
        tries = [prediction(Path(name, str(each)), connections) for each in range(TRIES)]
    errors, held = [error for error, _ in tries], sum(holds for _, holds in tries)
    error = statistics.median(errors)
    spread = f"{error:+.1%} ({min(errors):+.1%} to {max(errors):+.1%}); in range {held} of {TRIES}"
    what = f"error of the predicted CPU time per request, {connections} connection(s)"
    show(what, spread, "15%, or within the stated range", abs(error) <= 0.15 or held == TRIES)
