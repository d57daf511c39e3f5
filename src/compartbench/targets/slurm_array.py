"""One job array: each task unpacks the workspace on its node, and runs whole rounds there."""

import os
import shlex
import subprocess
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from pathlib import Path
from typing import IO, cast

from compartbench.environment import callers_environment
from compartbench.errors import MeasurementError
from compartbench.targets.base import start
from compartbench.targets.supervisor import Dialogue, hang_up
from compartbench.targets.trial import RoundResult, Task
from compartbench.targets.workspace import TIDY, Workspace

ARCHIVE = "workspace.tar"
_TASK = """#!/bin/sh
root={root} task=$PWD/$SLURM_ARRAY_TASK_ID
tidy() ({tidy})
# We have the node to ourselves, so a workspace of ours that is still here is a dead task's.
[ -O "$root" ] && [ ! -h "$root" ] && tidy
trap 'exit 1' TERM INT HUP
mkdir -m 711 "$root" || exit
trap 'trap "" TERM; tidy' EXIT
unset TMPDIR
cd "$root" && tar -xpf {archive} && ./supervisor <"$task.plan" >"$task.results"
"""
# These shells outlive a killed controller: the end of their input is their signal to clean up.
_SUBMIT = """trap '' HUP INT PIPE
job=$(sbatch --parsable "$@") || exit; job=${job%%;*}; echo "$job"; exec >/dev/null 2>&1
cat; scancel "$job"
for second in $(seq 60); do [ -z "$(squeue --noheader --jobs "$job")" ] && break; sleep 1; done
"""
_STAGE = """trap '' HUP INT PIPE
folder=$(mktemp -d "$1/.slurm-XXXXXXXX") || exit; echo "$folder"; exec >/dev/null 2>&1
cat; rm -rf "$folder"
"""


# These change what Slurm's commands print or wait for, where a task's streams go, and which
# variables it gets. The defaults for account and QOS stay.
_MISLEADING = (
    *("SQUEUE_", "SCANCEL_", "SINFO_", "SBATCH_WAIT"),
    *("SLURM_DEBUG", "SALLOC_DEBUG", "SBATCH_DEBUG"),
    *("SLURM_LABELIO", "SLURM_STDINMODE", "SLURM_STDOUTMODE", "SLURM_STDERRMODE", "SBATCH_ERROR"),
    *("SBATCH_EXPORT", "SLURM_EXPORT_ENV", "SRUN_EXPORT_ENV"),
)


def slurm_environment() -> dict[str, str]:
    return {
        name: text
        for name, text in callers_environment().items()
        if not name.startswith(_MISLEADING)
    }


def ask_slurm(*command: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command, capture_output=True, text=True, errors="replace", env=slurm_environment()
    )


class _ArrayTask:
    def __init__(self, path: Path, rounds: Sequence[Sequence[Task]]) -> None:
        self._path, self._dialogue, self._read = path, Dialogue(), 0
        path.with_suffix(".plan").write_bytes(b"".join(map(self._dialogue.ask, rounds)))
        self.finished = 0

    def news(self) -> Iterator[RoundResult]:
        # Opened afresh each time, which is when NFS shows another node's writes.
        try:
            with self._path.with_suffix(".results").open("rb") as file:
                file.seek(self._read)
                whole, end, _ = file.read().rpartition(b"\n")
        except FileNotFoundError:
            return
        self._read += len(whole + end)
        lines = iter((whole + end).splitlines(keepends=True))
        while result := self._dialogue.hear(lines):
            self.finished += 1
            yield result

    @property
    def last_words(self) -> str:
        log = self._path.with_suffix(".log")
        lines = log.read_text(errors="replace").strip().splitlines() if log.exists() else []
        return lines[-1] if lines else "it was cancelled, or its node failed"


class Staging:
    """A folder that the nodes see too, with a copy of the workspace. Call `close` in any case."""

    def __init__(
        self, parent: Path, partition: str, request: Sequence[str], release: Callable[[], None]
    ) -> None:
        """`request` holds sbatch's options, and `release` frees the first node."""
        self._partition, self._request, self._release = partition, request, release
        self._keeper = start(["/bin/sh", "-c", _STAGE, "sh", str(parent.absolute())])
        self._folder = Path(self._first_line(self._keeper, f"cannot use {parent}"))
        self._arrays = 0
        self._script = ""
        self.complaints: list[str] = []

    @staticmethod
    def _first_line(process: subprocess.Popen[bytes], problem: str) -> str:
        if line := cast(IO[bytes], process.stdout).readline():
            return os.fsdecode(line.rstrip(b"\n"))
        cause = cast(IO[bytes], process.stderr).read().decode(errors="replace").strip()
        hang_up(process)
        raise MeasurementError(f"{problem}: {cause}")

    def take_over(self, workspace: Workspace) -> None:
        """Copies the workspace, and frees its node for the tasks."""
        archive = shlex.quote(str(self._folder / ARCHIVE))
        if step := workspace.run_scripts([f"tar -cf {archive} ."])[0].failed_step:
            raise MeasurementError(
                f"the nodes cannot write to {self._folder.parent} ({step.complaint}). Put --out on "
                f"a shared file system, or name one: slurm://{self._partition}?shared=DIR"
            )
        self._script = _TASK.format(root=shlex.quote(workspace.root), tidy=TIDY, archive=archive)
        workspace.close()
        self._release()

    def run(
        self, plans: Sequence[Sequence[Sequence[Task]]]
    ) -> Generator[tuple[int, int, RoundResult], None, None]:
        """Gives the task, the round's place in its plan, and the result, as each round ends."""
        self._arrays += 1
        folder = self._folder / str(self._arrays)
        folder.mkdir()
        (folder / "task.sh").write_text(self._script)
        tasks = [_ArrayTask(folder / str(index), plan) for index, plan in enumerate(plans)]
        # A task that Slurm started again would run its rounds twice.
        options = [f"--array=0-{len(tasks) - 1}", "--no-requeue", "--output=%a.log"]
        options += [f"--chdir={folder}", *self._request, str(folder / "task.sh")]
        keeper = start(["/bin/sh", "-c", _SUBMIT, "sh", *options], slurm_environment())
        job = self._first_line(keeper, "Slurm refused the job array")
        try:
            for _ in _while_queued(job):
                for index, task in enumerate(tasks):
                    for result in task.news():
                        yield index, task.finished - 1, result
        finally:
            hang_up(keeper)
        self.complaints = [
            f"task {job}_{index}: {task.last_words}"
            for index, task in enumerate(tasks)
            if task.finished < len(plans[index])
        ]

    def close(self) -> None:
        hang_up(self._keeper)


def _while_queued(job: str) -> Iterator[None]:
    """Pauses between turns, more as time goes on, and gives one more turn after the job's end."""
    began, queued = time.monotonic(), True
    while queued:
        time.sleep(min(0.25 + (time.monotonic() - began) / 20, 30))
        answer = ask_slurm("squeue", "--noheader", "--jobs", job)
        # A controller that is busy or restarting says nothing about the job.
        queued = "Invalid job id" not in answer.stderr if answer.returncode else bool(answer.stdout)
        yield
