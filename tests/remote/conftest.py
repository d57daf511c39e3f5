import pytest
from support import need

from remote.loopback import Sshd


@pytest.fixture
def board(monkeypatch):
    need("ssh", "sshd", "cc")
    with Sshd() as sshd:
        monkeypatch.setenv("COMPARTBENCH_SSH_CONFIG", sshd.environment["COMPARTBENCH_SSH_CONFIG"])
        yield sshd
