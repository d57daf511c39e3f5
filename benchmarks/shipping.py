"""`learn` beside `strace -f`, its memory, and an exported script beside a hand-written line.

python benchmarks/shipping.py [SCALE]. A scale below 1 shortens everything.
"""

import os
import random
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import COMPARTBENCH, compartbench, show

SCALE = float(sys.argv[1]) if len(sys.argv) > 1 else 1


def timed(*command: object) -> tuple[float, int]:
    """Seconds, and the peak KiB of the largest process."""
    began = time.perf_counter()
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    process = subprocess.Popen(list(map(str, command)), **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    return time.perf_counter() - began, usage.ru_maxrss


def learn(*command: object) -> tuple[float, int]:
    Path("p.toml").unlink(missing_ok=True)
    return timed(*COMPARTBENCH, "learn", "--out", "p.toml", "--", *command)


def many_calls(count: float) -> list[str]:
    return ["dd", "if=numbers", "of=/dev/null", "bs=1", f"count={int(count / 2)}", "status=none"]


def learning() -> None:
    commands = {
        "xz, few calls": ["xz", "-T1", "-c", "numbers"],
        "dd, many calls": many_calls(200_000 * SCALE),
    }
    for name, command in commands.items():
        traced, learned = timed("strace", "-f", "-o", os.devnull, *command)[0], learn(*command)[0]
        measured = f"{learned / traced:.2f} times ({learned:.1f} s against {traced:.1f} s)"
        show(f"learn beside strace -f ({name})", measured, "3 times", learned <= 3 * traced)
    few, many = (learn(*many_calls(count * SCALE))[1] for count in (4_000, 400_000))
    measured = f"{many / few:.2f} times ({many >> 10} MiB against {few >> 10} MiB)"
    show("learn's memory with 100 times the calls", measured, "1.05 times", many <= 1.05 * few)


def launching() -> None:
    command, here = ["head", "-c1", "numbers"], Path.cwd()
    learn(*command)
    compartbench("export", "p.toml", "--as", "bwrap", "-o", "sandbox")
    by_hand = f"""bwrap --unshare-all --die-with-parent --new-session --cap-drop ALL
        --ro-bind /usr /usr --symlink usr/lib /lib --symlink usr/lib64 /lib64 --proc /proc
        --dev /dev --ro-bind {here}/numbers {here}/numbers --chdir {here}""".split()
    Path("by-hand").write_text(f'#!/bin/sh\nexec {shlex.join(by_hand)} "$@"\n')
    Path("by-hand").chmod(0o755)
    prefixes = {"plain": [], "line": by_hand, "saved": ["./by-hand"], "exported": ["./sandbox"]}
    times: dict[str, list[float]] = {name: [] for name in prefixes}
    for _ in range(int(500 * SCALE)):
        for name in random.sample(list(prefixes), len(prefixes)):
            times[name].append(timed(*prefixes[name], *command)[0])
    plain, line, saved, script = (statistics.median(each) * 1000 for each in times.values())
    for name, hand in (("a bare bwrap line", line), ("that line saved as a script", saved)):
        ratio = (script - plain) / (hand - plain)
        measured = f"{ratio:.2f} times ({script - plain:.1f} ms against {hand - plain:.1f} ms)"
        show(f"the exported script beside {name}", measured, "1.2 times", ratio <= 1.2)


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    random.seed(1)
    numbers = (f"{random.randrange(10**9)}\n" for _ in range(int(600_000 * SCALE)))
    Path("numbers").write_text("".join(numbers))
    learning()
    launching()
