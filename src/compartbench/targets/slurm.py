"""A Slurm partition. A study is prepared on one node, and its rounds go out as job arrays."""

import os
import re
import shutil
import subprocess
from pathlib import Path
from types import TracebackType
from typing import IO, Self, cast

from compartbench.errors import InputError, MeasurementError, unknown
from compartbench.results.model import Fact
from compartbench.targets.base import Target, start
from compartbench.targets.options import split_address
from compartbench.targets.slurm_array import Staging, ask_slurm, slurm_environment
from compartbench.targets.supervisor import hang_up

_PASSED_ON = ("account", "constraint", "exclude", "nodelist", "qos", "reservation", "time")
MOST_TASKS = 1000


class SlurmTarget(Target):
    """Not `is_remote`: the nodes share our files, our working directory and our environment."""

    restores_settings = False

    def __init__(self, address: str) -> None:
        self.address = address
        self.partition, options = split_address(address, (*_PASSED_ON, "tasks", "shared"))
        if not re.fullmatch(r"\w[\w.-]*", self.partition):
            raise InputError(f"--target {address[:200]}: write it as slurm://PARTITION")
        tasks = options.pop("tasks", None)
        if tasks and not (re.fullmatch(r"[0-9]{1,4}", tasks) and 0 < int(tasks) <= MOST_TASKS):
            raise InputError(f"--target: tasks is a whole number from 1 to {MOST_TASKS}")
        self.tasks = int(tasks or 0)
        self.shared = options.pop("shared", None)
        self.request = [f"--partition={self.partition}", "--nodes=1", "--exclusive"]
        self.request += ["--job-name=compartbench", *(f"--{k}={v}" for k, v in options.items())]
        # A run may go on with other nodes, as long as they are alike.
        nodes = f"nodes of {self.partition}"
        self.facts = (Fact(name="Host name", value=nodes, command=f"sinfo -p {self.partition}"),)
        self._allocation: subprocess.Popen[bytes] | None = None
        self._job = ""

    def command(self, script: str) -> list[str]:
        # Tasks unpack the workspace at the same path, so it cannot lie in this job's own TMPDIR.
        step = ["--overlap", "--ntasks=1", "--cpu-bind=none", "--quiet"]
        return ["srun", f"--jobid={self._job}", *step, "/bin/sh", "-c", f"unset TMPDIR\n{script}"]

    def spawn(self, script: str) -> subprocess.Popen[bytes]:
        return start(self.command(script), slurm_environment())

    def rounds_in_flight(self, round_seconds: float) -> int:
        return 1

    def job_arrays(self, run_folder: Path) -> Staging:
        shared = os.path.expanduser(self.shared or run_folder)  # noqa: PTH111 - pathlib's raises
        return Staging(Path(shared), self.partition, self.request, self.release)

    def _count_nodes(self) -> int:
        if not shutil.which("sinfo"):
            raise InputError(f"{self.address} needs Slurm's commands: run it on a login node")
        listed = ask_slurm("sinfo", "--noheader", "--all", "--format=%R %D %h")
        if listed.returncode:
            raise MeasurementError(f"cannot reach Slurm: {listed.stderr.strip()}")
        rows = [line.split() for line in listed.stdout.splitlines()]
        own = [row for row in rows if row[0] == self.partition]
        if not own:
            raise InputError(unknown("partition", self.partition, {row[0] for row in rows}))
        if any(row[2].startswith("FORCE") for row in own):
            raise InputError(f"{self.partition} forces jobs to share nodes, which spoils timings")
        return sum(int(row[1]) for row in own)

    def __enter__(self) -> Self:
        nodes = self._count_nodes()
        self.tasks = self.tasks or max(1, min(nodes, MOST_TASKS))
        # The allocation ends with its input, so also when we are killed.
        hold = ["/bin/sh", "-c", 'echo "$SLURM_JOB_ID"; exec cat >/dev/null']
        self._allocation = allocation = start(
            ["salloc", "--quiet", *self.request, *hold], slurm_environment()
        )
        try:
            self._job = cast(IO[bytes], allocation.stdout).readline().decode().strip()
            if not self._job:
                cause = cast(IO[bytes], allocation.stderr).read().decode(errors="replace").strip()
                raise MeasurementError(f"Slurm gave us no node: {cause}")
        except BaseException:
            allocation.terminate()
            self.release()
            raise
        return self

    def release(self) -> None:
        """Gives back the node on which the study was prepared."""
        if self._allocation:
            hang_up(self._allocation)
            self._allocation = None

    def __exit__(
        self, kind: type[BaseException] | None, error: object, trace: TracebackType | None
    ) -> None:
        self.release()
