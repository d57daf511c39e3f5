"""The time and memory of an HTML report on a million samples, beside one on 100,000."""

import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import COMPARTBENCH, show

from compartbench.results.folder import SAMPLES, RunWriter
from compartbench.results.model import Manifest, Record, Round

MECHANISMS = ["native", "control", *(f"wall-{number}" for number in range(8))]
SIZES = [1 << power for power in range(10, 20)]


def store(folder: Path, samples: int) -> None:
    """Made-up times, in records with all the fields that a measured one has."""
    noise = random.Random(0)
    manifest = {
        "created": "2025-01-01T00:00:00+00:00",
        "mechanisms": [{"name": name, "is_control": name == "control"} for name in MECHANISMS],
        "experiments": {"call": {"metrics": {"time": {"unit": "ns"}}}},
    }
    measured = {"iterations": 1000, "wall": 21_000_000, "clock_cost": 20, "clock_step": 1}
    records = [
        Record(
            experiment="call",
            params={"size": size},
            mechanism=name,
            proof="in-process",
            spans={"time": 2e7},
            **measured,
        )
        for size in SIZES
        for name in MECHANISMS
    ]
    with RunWriter(folder) as writer:
        writer.write_manifest(Manifest.model_validate(manifest))
        for number in range(1, samples // len(records) + 1):
            for place, record in enumerate(records):
                record.values["time"] = (100 + place) * noise.lognormvariate(0, 0.1)
            writer.append(SAMPLES, Round(round=number, records=records))


def report(folder: Path) -> tuple[float, int]:
    """Seconds, and peak bytes."""
    began = time.monotonic()
    process = subprocess.Popen([*COMPARTBENCH, "report", folder], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("the report failed")
    return time.monotonic() - began, usage.ru_maxrss * 1024


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        small, large = Path(scratch, "small"), Path(scratch, "large")
        store(small, 100_000)
        store(large, 1_000_000)
        # The first report also fills caches.
        short, _ = min(report(small), report(small))
        long, peak = report(large)
    measured = f"{long / short:.1f} times ({long:.1f} s against {short:.1f} s)"
    show(
        "a report on 1,000,000 samples against 100,000", measured, "at most 12", long <= 12 * short
    )
    show("its peak memory", f"{peak / 2**20:.0f} MiB", "within 1 GiB", peak <= 2**30)


if __name__ == "__main__":
    main()
