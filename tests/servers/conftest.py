import tempfile
from pathlib import Path

import pytest


@pytest.fixture
def open_folder():
    """Unlike tmp_path, within reach of the user that root runs servers as."""
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        Path(name).chmod(0o755)
        yield Path(name)
