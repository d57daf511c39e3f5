"""The study memory-safety from an empty cache: its time, and whether its costs are decided."""

import os
import tempfile
import time

from common import compartbench, report_json, show

MOST_SECONDS = 300

with tempfile.TemporaryDirectory() as folder:
    os.environ["XDG_CACHE_HOME"] = f"{folder}/cache"
    began = time.monotonic()
    print(compartbench("run", "memory-safety", "--out", f"{folder}/run"))
    seconds = time.monotonic() - began
    rows = report_json(f"{folder}/run")["error_table"]

costs = [row[name] for row in rows for name in ("time", "memory") if row[name]]
decided = sum(cost["decided"] for cost in costs)
show("The whole study", f"{seconds:.0f} s", f"{MOST_SECONDS} s", seconds <= MOST_SECONDS)
show("Decided costs", f"{decided} of {len(costs)}", "all", 0 < decided == len(costs))
