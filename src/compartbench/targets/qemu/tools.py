"""Runs programs on this machine so that they do not outlive us."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from compartbench.errors import MeasurementError

# This shell outlives a killed controller: the end of its input is its signal to kill.
# A background job gets no standard input, so the job that waits for that end reads a copy.
_PROGRAM_KEEPER = """
exec 3<&0 </dev/null
"$@" 3<&- &
program=$!
trap 'kill -KILL $program; wait $program; kill -KILL 0' TERM
{ read -r _ <&3; kill $$ || kill -KILL 0; } >/dev/null 2>&1 &
wait $program
status=$?
kill $!
exit $status
"""


def require(needer: str, programs: Mapping[str, str]) -> None:
    """`programs` gives the Debian packages of each."""
    missing = [program for program in programs if not shutil.which(program)]
    if missing:
        raise MeasurementError(
            f"{needer} needs {', '.join(missing)}. On Debian or Ubuntu: "
            f"apt install {' '.join(programs[program] for program in missing)}"
        )


@contextmanager
def kept_program(
    command: Sequence[str | Path],
    folder: Path,
    output: int | IO[bytes] = subprocess.PIPE,
    variables: Mapping[str, str] | None = None,
) -> Iterator[subprocess.Popen[bytes]]:
    """On leaving, and however we end, the program is killed with all that it started."""
    watched, held = os.pipe()
    with os.fdopen(watched, "rb") as watch, os.fdopen(held, "wb") as lifeline:
        process = subprocess.Popen(
            ["/bin/sh", "-c", _PROGRAM_KEEPER, "sh", *command],
            cwd=folder,
            env={**os.environ, "LC_ALL": "C", **(variables or {})},
            stdin=watch,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        with process:
            try:
                yield process
            finally:
                lifeline.close()
                process.wait()


def run(
    purpose: str,
    command: Sequence[str | Path],
    folder: Path,
    variables: Mapping[str, str] | None = None,
) -> str:
    """Runs one step, and gives its output. An error says "cannot PURPOSE", and why."""
    with kept_program(command, folder, variables=variables) as process:
        output, errors = (stream.decode(errors="replace") for stream in process.communicate())
    if process.returncode:
        lines = (errors.strip() or output.strip()).splitlines()
        telling = [line for line in lines if re.match(r"[EW]: |.*(\berror\b|No space left)", line)]
        # apt prints its warnings before the error that is the cause.
        telling.sort(key=lambda line: line.startswith("W: "))
        raise MeasurementError("\n".join([f"cannot {purpose}:", *(telling[:4] or lines[-4:])]))
    return output
