"""A real sshd on loopback, whose sessions are an ordinary user's and have no Python."""

import contextlib
import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

from support import wait_until

# A board's base system, and a compiler.
TOOLS = """sh cat chmod rm mkdir mktemp tar uname id sed grep sort head tr cut env ls cp mv ln
dirname basename true false sleep printf echo test wc find od cksum sha256sum getconf
realpath ps awk dd df cc as ld"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def descendants(pid):
    found = []
    for file in Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(OSError):
            for child in map(int, file.read_text().split()):
                found += [child, *descendants(child)]
    return found


def _is_sshd(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/comm").read_text().startswith("sshd")
    return False


def _send(number, pids):
    for pid in pids:
        with contextlib.suppress(OSError):
            os.kill(pid, number)


def _state(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    return "X"


def _send_and_await(number, pids, states):
    """A signal takes effect only once its process next gets a core."""
    _send(number, pids)
    wait_until(lambda: all(_state(pid) in states for pid in pids), seconds=60)


class Sshd:
    """Known to ssh as `board`, through the configuration file in `environment`."""

    def __init__(self, first_on_path=None, variables=None):
        self.folder = folder = Path(tempfile.mkdtemp(prefix="board-", dir="/tmp"))
        self.tmp, self.bin, self.port = folder / "tmp", folder / "bin", free_port()
        self.home = folder / "home"
        self.home.mkdir()
        self.tmp.mkdir()
        self.bin.mkdir()
        for tool in TOOLS.split():
            (self.bin / tool).symlink_to(shutil.which(tool))
        for key in ("host_key", "key"):
            subprocess.run(["ssh-keygen", "-qted25519", "-N", "", "-f", folder / key], check=True)
        path = ":".join(map(str, filter(None, [first_on_path, self.bin])))
        variables = {"PATH": path, "TMPDIR": self.tmp, "HOME": self.home, **(variables or {})}
        (folder / "sshd_config").write_text(
            f"ListenAddress 127.0.0.1:{self.port}\nHostKey {folder}/host_key\nPidFile none\n"
            f"AuthorizedKeysFile {folder}/key.pub\nStrictModes no\nPasswordAuthentication no\n"
            f"SetEnv {' '.join(f'{name}={value}' for name, value in variables.items())}\n"
        )
        (folder / "known_hosts").write_text(f"board {(folder / 'host_key.pub').read_text()}")
        self._as_user, self.user = [], pwd.getpwuid(os.getuid())
        if os.getuid() == 0:
            self._borrow_an_account()
        self.environment = os.environ | {"COMPARTBENCH_SSH_CONFIG": str(self.config(self.port))}

    def _borrow_an_account(self):
        """The account exists only in sshd's own mount namespace."""
        entry = ("tester", "*", 54321, 54321, "", str(self.folder), "/bin/sh")
        self.user = pwd.struct_passwd(entry)
        (self.folder / "passwd").write_text(":".join(map(str, entry)) + "\n")
        shutil.copy("/proc/sys/kernel/random/boot_id", self.folder / "boot_id")
        for name in ("", "home", "tmp", "host_key"):
            os.chown(self.folder / name, 54321, 54321)
        script = (
            'mount --bind "$0/passwd" /etc/passwd && '
            'mount --bind "$0/boot_id" /proc/sys/kernel/random/boot_id && '
            'exec setpriv --reuid 54321 --regid 54321 --clear-groups "$@"'
        )
        self._as_user = ["unshare", "--mount", "sh", "-c", script, self.folder]

    def config(self, port):
        path = self.folder / f"ssh_config_{port}"
        path.write_text(
            f"Host board\n HostName 127.0.0.1\n Port {port}\n User {self.user.pw_name}\n"
            f" IdentityFile {self.folder}/key\n IdentitiesOnly yes\n IdentityAgent none\n"
            f" HostKeyAlias board\n UserKnownHostsFile {self.folder}/known_hosts\n BatchMode yes\n"
        )
        return path

    def start(self):
        command = ["/usr/sbin/sshd", "-D", "-e", "-f", self.folder / "sshd_config"]
        with (self.folder / "log").open("ab") as log:
            earlier = log.tell()
            self.process = subprocess.Popen([*self._as_user, *command], stderr=log)
        while self.process.poll() is None:
            if b"Server listening" in (self.folder / "log").read_bytes()[earlier:]:
                return
            time.sleep(0.02)
        raise RuntimeError((self.folder / "log").read_text())

    def _family(self, everything):
        family = [self.process.pid, *descendants(self.process.pid)]
        return [pid for pid in family if everything or _is_sshd(pid)]

    def kill(self, everything=False):
        """Ends sshd and its connections or, as a crash does, all that they started too."""
        # A child that sshd has just forked still holds the port, so none may be missed or linger.
        _send_and_await(signal.SIGSTOP, [self.process.pid], "TZX")
        _send(signal.SIGSTOP, self._family(everything))
        _send_and_await(signal.SIGKILL, self._family(everything), "ZX")
        self.process.wait()

    @contextlib.contextmanager
    def silenced(self):
        """The present connections stand still, as when a cable is pulled. New ones work."""
        frozen = [pid for pid in descendants(self.process.pid) if _is_sshd(pid)]
        _send(signal.SIGSTOP, frozen)
        try:
            yield
        finally:
            _send(signal.SIGKILL, frozen)

    @property
    def boot_id(self):
        return (
            Path(f"/proc/{self.process.pid}/root/proc/sys/kernel/random/boot_id")
            .read_text()
            .strip()
        )

    def crash(self):
        self.kill(everything=True)
        (self.folder / "boot_id").write_text(f"{time.time_ns()}\n")

    def reboot(self):
        self.crash()
        self.start()

    def wait_until_clean(self):
        deadline = time.monotonic() + 20
        while any(self.tmp.iterdir()) and time.monotonic() < deadline:
            time.sleep(0.05)
        return not any(self.tmp.iterdir())

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error):
        if self.process.poll() is None:
            self.kill()
        shutil.rmtree(self.folder, ignore_errors=True)
