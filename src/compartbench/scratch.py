"""A temporary folder that is removed however we end."""

import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# It outlives us if we are killed, and the end of its input tells it so. A program of ours may
# then still be writing there for a moment.
_KEEPER = 'cat; rm -rf -- "$0" || { sleep 1; rm -rf -- "$0"; }'


@contextmanager
def scratch_folder(parent: str | None = None) -> Iterator[Path]:
    with (
        tempfile.TemporaryDirectory(prefix="compartbench-", dir=parent) as folder,
        subprocess.Popen(
            ["/bin/sh", "-c", _KEEPER, folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        ),
    ):
        yield Path(folder)
