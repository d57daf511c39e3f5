"""The memory of importing a kdump of ten million lines, beside that of a hundred thousand."""

import os
import sys
import tempfile
import time
from pathlib import Path

from common import COMPARTBENCH, report_json, show

FUNCTIONS = 1250
RECORD = (
    "812 bench USER  RTLD: c18n: /bench {} lib{}.so at [7] f{} (00)\nnsp = 0\nosp = 0\nfp = 0\n"
)
BLOCK = "".join(RECORD.format(way, n % 9, n) for n in range(FUNCTIONS) for way in ("->", "<-"))


def peak_bytes(folder: Path, lines: int) -> int:
    dump, out, blocks = folder / "dump", folder / str(lines), lines // BLOCK.count("\n")
    with dump.open("w") as file:
        file.writelines([BLOCK] * blocks)
    began = time.monotonic()
    command = [*COMPARTBENCH, "import", "--out", str(out), f"board={dump}"]
    quiet = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_WRONLY, 0) for stream in (1, 2)]
    _, status, usage = os.wait4(
        os.posix_spawn(command[0], command, os.environ, file_actions=quiet), 0
    )
    seconds = time.monotonic() - began
    if status or sum(each["calls"] for each in report_json(out)["crossings"]) != blocks * FUNCTIONS:
        sys.exit(f"the import of {lines:,} lines failed, or miscounted")
    print(f"       {lines:,} lines: {usage.ru_maxrss / 1024:.1f} MiB, {seconds:.1f} s")
    return usage.ru_maxrss * 1024


with tempfile.TemporaryDirectory() as name:
    small, large = (peak_bytes(Path(name), lines) for lines in (100_000, 10_000_000))
growth = large / small
show("peak memory for 100 times the lines", f"{growth:.2f} times", "1.05 times", growth <= 1.05)
