"""What the tracer adds to a call, beside uftrace, and how true the emulated delay is."""

import platform
import shutil
import statistics
import tempfile
from pathlib import Path

from common import compartbench, output_of, report_json, show

from compartbench.tracing.recording import built_tracer
from compartbench.tracing.tally import parse_tally

ROUNDS = 15
CALLS = 30_000_000
UFTRACE_CALLS = 500_000
SOURCE = Path(__file__).resolve().with_suffix(".c")


def tracing(folder: Path) -> None:
    library, program = folder / "libnext.so", folder / "calls"
    output_of("cc", "-O2", "-shared", "-fPIC", "-DLIBRARY", "-o", library, SOURCE)
    output_of("cc", "-O2", "-pthread", "-o", program, SOURCE, library)
    added: dict[object, list[float]] = {1: [], 2: [], "uftrace": []}
    exact = {1: True, 2: True}
    with built_tracer(platform.machine()) as tracer:
        for _ in range(ROUNDS):
            for threads in (2, 1):
                arena = tracer.new_arena()
                ours = tracer.launch([], {}, arena)[1]
                variables = [f"{name}={value}" for name, value in ours.items()]
                plain = float(output_of(program, threads, CALLS))
                traced = float(output_of("env", *variables, program, threads, CALLS))
                added[threads].append(traced - plain)
                counts = parse_tally(tracer.tally("read", arena))
                exact[threads] &= (
                    counts["call", str(program), str(library), "next"] == threads * CALLS
                )
            if shutil.which("uftrace"):
                record = ["uftrace", "record", "--force", "-d", folder / "uftrace"]
                added["uftrace"].append(
                    float(output_of(*record, program, 1, UFTRACE_CALLS)) - plain
                )
    for threads, counted in exact.items():
        cost = statistics.median(added[threads])
        measured = f"{cost:.2f} ns, counts {'exact' if counted else 'WRONG'}"
        show(f"added per call, {threads} thread(s)", measured, "2 ns, exact", cost <= 2 and counted)
    if not added["uftrace"]:
        show("uftrace over the tracer", "uftrace is not installed", "30 times", False)
        return
    # A cost too small to measure must not make the ratio endless.
    own, peer = max(statistics.median(added[1]), 0.1), statistics.median(added["uftrace"])
    measured = f"{peer / own:.0f} times ({peer:.0f} ns)"
    show("uftrace over the tracer", measured, "30 times", peer / own >= 30)


def delaying(folder: Path) -> None:
    for delay in (30, 200):
        out, params = folder / f"delay-{delay}", f"size=0,trampoline.delay={delay}ns"
        options = ["--param", params, "--rounds", 10, "--out", out]
        compartbench("run", "-e", "call", "-m", "native,trampoline", *options)
        times = {cell["mechanism"]: cell["median"] for cell in report_json(out)["cells"]}
        added = times["trampoline"] - times["native"]
        show(f"a delay of {delay} ns", f"{added:.1f} ns", "within 10 ns", abs(added - delay) <= 10)


with tempfile.TemporaryDirectory() as name:
    tracing(Path(name))
    delaying(Path(name))
