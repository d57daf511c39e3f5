import pytest
from remote.loopback import Sshd
from support import need


@pytest.fixture
def board(monkeypatch):
    need("ssh", "sshd", "cc")
    with Sshd() as sshd:
        monkeypatch.setenv("COMPARTBENCH_SSH_CONFIG", sshd.environment["COMPARTBENCH_SSH_CONFIG"])
        yield sshd
