"""The programs on this machine that make and run the guest."""

import os
import re
import shutil
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from compartbench.errors import MeasurementError

CROSS_PREFIX = "aarch64-linux-gnu-"
QEMU = "qemu-system-aarch64"
TO_RUN = {
    QEMU: "qemu-system-arm",
    f"{CROSS_PREFIX}gcc": "gcc-aarch64-linux-gnu libc6-dev-arm64-cross",
    "ssh-keygen": "openssh-client",
    "cpio": "cpio",
    "make": "make",
}
TO_BUILD = {"apt-get": "apt", "dpkg-source": "dpkg-dev", "dtc": "device-tree-compiler libssl-dev"}


def require(programs: Mapping[str, str]) -> None:
    missing = [program for program in programs if not shutil.which(program)]
    if missing:
        raise MeasurementError(
            f"the OP-TEE guest needs {', '.join(missing)}. On Debian or Ubuntu: "
            f"apt install {' '.join(programs[program] for program in missing)}"
        )


def run(
    purpose: str,
    command: Sequence[str | Path],
    folder: Path,
    variables: Mapping[str, str] | None = None,
    text: str = "",
) -> str:
    """Runs one step, and ends all of its processes if we are interrupted."""
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command,
        cwd=folder,
        env={**os.environ, "LC_ALL": "C", **(variables or {})},
        stdin=pipe,
        stdout=pipe,
        stderr=pipe,
        errors="replace",
        start_new_session=True,
    ) as process:
        try:
            output, errors = process.communicate(text)
        except BaseException:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            raise
    if process.returncode:
        lines = (errors.strip() or output.strip()).splitlines()
        telling = [line for line in lines if re.match(r"[EW]: |.*\berror\b", line)]
        cause = "\n".join(telling[:4] or lines[-4:])
        raise MeasurementError(f"the OP-TEE guest: cannot {purpose}:\n{cause}")
    return output
