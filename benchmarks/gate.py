"""How `compare` judges real runs: unchanged ones, a planted slow-down and a weakened sandbox."""

import json
import subprocess
import tempfile
from pathlib import Path

from common import COMPARTBENCH, compartbench, output_of, show

from compartbench import run

UNCHANGED = 20
ROUNDS = 100
# A few milliseconds of arithmetic, scaled by the wrapper.
PROGRAM = """
#include <stdlib.h>
int main(void) {
  const char *percent = getenv("WORK");
  unsigned long state = 1;
  for (long step = (percent ? atol(percent) : 100) * 75000; step > 0; step--)
    state = state * state + 12345;
  return state == 0;
}
"""


def measure(program: Path, name: str, work: int) -> Path:
    return run(
        out=program.parent / name,
        mechanisms=["native", "seccomp"],
        wrap={"wrapper": f"env WORK={work}"},
        command=[program],
        rounds=ROUNDS,
    )


def judge(old: Path, new: Path) -> tuple[int, dict]:
    command = [*COMPARTBENCH, "compare", old, new, "--format", "json"]
    done = subprocess.run(command, capture_output=True, text=True)
    return done.returncode, json.loads(done.stdout)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        program = Path(scratch, "work")
        program.with_suffix(".c").write_text(PROGRAM)
        output_of("cc", "-O1", "-o", program, program.with_suffix(".c"))
        old = measure(program, "old", 100)
        results = [judge(old, measure(program, f"same-{n}", 100)) for n in range(UNCHANGED)]
        passed = sum(status == 0 for status, _ in results)
        cells = [cell["status"] for _, result in results for cell in result["cells"]]
        decided = f"{len(cells) - cells.count('undecided')} of {len(cells)} cells decided"
        measured = f"{passed} of {UNCHANGED}, with {decided}"
        show("unchanged runs that pass", measured, "19 of 20", passed >= UNCHANGED - 1)

        status, result = judge(old, measure(program, "slower", 115))
        times = [
            c for c in result["cells"] if c["mechanism"] == "wrapper" and c["metric"] != "peak_rss"
        ]
        found = ", ".join(f"{c['metric']} {c['growth'] - 1:+.1%} {c['status']}" for c in times)
        caught = status == 1 and any(cell["status"] == "grown" for cell in times)
        show("15% more work", f"exit {status}; {found}", "exit 1", caught)

        shut, opened = Path(scratch, "shut"), Path(scratch, "open")
        compartbench("probe", "-m", "seccomp", "-p", "connect", "--out", shut)
        compartbench("probe", "-m", "seccomp", "-p", "connect", "--out", opened, "--allow-network")
        status, result = judge(shut, opened)
        measured = f"exit {status}; {len(result['weakened'])} no longer contained"
        show(
            "a sandbox with its network opened",
            measured,
            "exit 1",
            status == 1 and bool(result["weakened"]),
        )


if __name__ == "__main__":
    main()
