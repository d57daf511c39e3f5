"""Capacity beside a bare spawning loop, and the library mechanisms beside their peers."""

import subprocess
import tempfile
from pathlib import Path

from common import compartbench, output_of, report_json, show

from compartbench.definitions import PACKAGE
from compartbench.experiments.kinds import load_experiment
from compartbench.interfaces.functions import header


def bare_loop(folder: Path, count: int) -> float:
    """The same replicas and the same service as the experiment's."""
    own, harness = PACKAGE / "experiments/capacity", PACKAGE / "native/harness"
    (folder / "librecord.h").write_text(
        header(load_experiment("capacity").libraries["record"].interface)
    )
    compile_ = ["cc", "-O2", f"-I{harness}", f"-I{folder}", *harness.glob("*.c"), "-o"]
    output_of(*compile_, folder / "service", own / "service.c")
    output_of(*compile_, folder / "replica", own / "integration.c", own / "record.c")
    output_of("cc", "-O2", "-o", folder / "loop", Path(__file__).with_name("spawn_loop.c"))
    with subprocess.Popen(["./service"], cwd=folder, stdout=subprocess.PIPE) as service:
        try:
            service.stdout.readline()
            return float(output_of(folder / "loop", count, folder / "replica", f"scratch={folder}"))
        finally:
            service.kill()


def capacity(folder: Path) -> None:
    out = folder / "capacity"
    options = ["--param", "count=500,2000", "--rounds", 1, "--out", out]
    compartbench("run", "-m", "native", "-e", "capacity", *options)
    took = {
        each["params"]["count"]: each["series"][-2]["elapsed"]
        for each in report_json(out)["series"]
        if each["mechanism"] == "native" and each["series"][-2]["ready"] == each["params"]["count"]
    }
    bare = bare_loop(folder, 2000)
    figures = (
        f"{took[2000] / bare:.2f} times a bare loop ({took[2000] / 1e9:.1f} s, {bare / 1e9:.1f} s)"
    )
    show("2,000 replicas started and measured", figures, "3", took[2000] <= 3 * bare)
    growth = took[2000] / took[500] / 4
    show(
        "time for each replica, at 2,000 against 500",
        f"{growth:.2f}",
        "linear: under 1.25",
        growth < 1.25,
    )


def calls(folder: Path) -> None:
    walls, sizes = (
        "native,library-wasm,library-process,library-process-spin",
        "call.size=0,pipe.size=1",
    )
    compartbench(
        "run",
        "-m",
        walls,
        "-e",
        "call,pipe",
        "--param",
        sizes,
        "--rounds",
        40,
        "--out",
        folder / "calls",
    )
    cells = {(c["mechanism"], c["metric"]): c for c in report_json(folder / "calls")["cells"]}
    wasm, native = cells["library-wasm", "time"], cells["native", "time"]["median"]
    figures = f"{wasm['ratio']:.2f} times native ({wasm['median']:.2f} ns, {native:.2f} ns)"
    show("an empty call under library-wasm", figures, "3", wasm["ratio"] <= 3)
    spin, pipe = (
        cells["library-process-spin", "time"]["median"],
        cells["native", "round_trip"]["median"],
    )
    figures = f"{spin / pipe:.3f} of a one-core pipe round trip ({spin:.0f} ns, {pipe:.0f} ns)"
    show("an empty call under library-process-spin", figures, "0.1", spin <= pipe / 10)
    print(f"       and sleeping: {cells['library-process', 'time']['median']:.0f} ns")


with tempfile.TemporaryDirectory() as name:
    calls(Path(name))
    capacity(Path(name))
