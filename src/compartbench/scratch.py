"""A temporary folder that is removed however we end."""

import secrets
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# It outlives us if we are killed, and the end of its input tells it so. A program of ours may
# then still be writing there for a moment.
_KEEPER = """trap '' HUP INT; cat
rm -rf -- "$0" || { sleep 1; chmod -R u+rwx "$0"; rm -rf -- "$0"; }"""


@contextmanager
def scratch_folder(
    parent: str | Path | None = None, prefix: str = "compartbench-"
) -> Iterator[Path]:
    folder = Path(parent or tempfile.gettempdir(), prefix + secrets.token_hex(6)).absolute()
    # The keeper comes first, so that there is no moment at which a kill would leave the folder.
    keeper = subprocess.Popen(
        ["/bin/sh", "-c", _KEEPER, folder],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        folder.mkdir(mode=0o700)
        yield folder
    finally:
        keeper.communicate()
