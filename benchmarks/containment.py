"""The time that all routes and the kernel's surface add for each kernel sandbox.

    python benchmarks/containment.py [REPEATS]

Each figure is the time to run them for `native` and the sandbox, less that for `native` alone,
which has the control runs that all mechanisms share. Their programs are built once for all.
"""

import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from common import show

from compartbench.measure.progress import Progress
from compartbench.probes.capabilities import capabilities
from compartbench.results.surface import surfaces_in
from compartbench.runner.stages import run_study
from compartbench.study.options import Options

SANDBOXES = ("seccomp", "landlock", "bubblewrap", "bubblewrap+landlock+seccomp", "container")
MOST_SECONDS = 3


class Stopwatch(Progress):
    def __init__(self) -> None:
        self.began: dict[str, float] = {}

    def stage(self, text: str) -> None:
        self.began[text] = time.monotonic()


def seconds_to_probe(*mechanisms: str) -> float:
    study = Options(mechanisms=mechanisms, probes=list(capabilities())).to_study()
    watch = Stopwatch()
    with tempfile.TemporaryDirectory() as folder:
        run = run_study(study, Path(folder), progress=watch)
        errors = [each for each in run.probes() if each.outcome == "error"]
        surveyed = {each.mechanism for each in surfaces_in(run.folder) if not each.problem}
    if errors or not surveyed >= set(mechanisms):
        sys.exit(f"not everything was tried under {mechanisms[-1]}: {errors[:1]}")
    return watch.began["Measuring"] - watch.began["Probing"]


def main() -> None:
    repeats = int(sys.argv[1]) if sys.argv[1:] else 2
    routes = sum(len(each.routes) for each in capabilities().values())
    shared = median(seconds_to_probe("native") for _ in range(repeats))
    print(f"native alone, with the control runs that all share: {shared:.1f} s")
    for name in SANDBOXES:
        added = median(seconds_to_probe("native", name) for _ in range(repeats)) - shared
        show(
            f"{routes} routes and the surface under {name}",
            f"{added:.1f} s, {added / MOST_SECONDS:.2f} of the limit",
            f"at most {MOST_SECONDS} s",
            added <= MOST_SECONDS,
        )


if __name__ == "__main__":
    main()
