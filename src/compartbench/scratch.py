"""Tidying that is done however we end, also by SIGKILL."""

import secrets
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# If we were killed, a program of ours may still be writing there for a moment.
_REMOVE = 'rm -rf -- "$1" || { sleep 1; chmod -R u+rwx "$1"; rm -rf -- "$1"; }'


@contextmanager
def at_our_end(script: str, *arguments: str | Path) -> Iterator[None]:
    """Runs a shell script after the block. Enter it before making what the script removes."""
    # The keeper outlives us if we are killed, and the end of its input tells it so.
    keeper = subprocess.Popen(
        ["/bin/sh", "-c", f"trap '' HUP INT; cat\n{script}", "sh", *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        yield
    finally:
        keeper.communicate()


@contextmanager
def scratch_folder(
    parent: str | Path | None = None, prefix: str = "compartbench-"
) -> Iterator[Path]:
    folder = Path(parent or tempfile.gettempdir(), prefix + secrets.token_hex(6)).absolute()
    with at_our_end(_REMOVE, folder):
        folder.mkdir(mode=0o700)
        yield folder
