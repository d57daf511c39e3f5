import os
import tempfile
from pathlib import Path

import pytest
from support import need
from targets import standin
from targets.loopback import Sshd


@pytest.fixture
def board(monkeypatch):
    need("ssh", "sshd", "cc")
    with Sshd() as sshd:
        monkeypatch.setenv("COMPARTBENCH_SSH_CONFIG", sshd.environment["COMPARTBENCH_SSH_CONFIG"])
        yield sshd


@pytest.fixture(scope="session")
def cheribsd():
    """The folder of stand-in programs, where an ordinary user can read it."""
    need("cc")
    with tempfile.TemporaryDirectory(prefix="cheribsd-", dir="/tmp") as folder:
        yield standin.install(Path(folder))


@pytest.fixture
def morello(cheribsd, monkeypatch):
    """Makes this machine the stand-in board."""
    monkeypatch.setenv("PATH", f"{cheribsd}:{os.environ['PATH']}")
    monkeypatch.delenv("CC", raising=False)
    return monkeypatch
