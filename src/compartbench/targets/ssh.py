"""A machine reached with the system's ssh, over one shared connection."""

import os
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from types import TracebackType
from typing import IO, Self, cast

from compartbench.errors import InputError, MeasurementError
from compartbench.targets.base import Target, TargetLostError
from compartbench.targets.options import seconds_in, split_address
from compartbench.targets.sdk import sdk_compiler
from compartbench.targets.supervisor import hang_up

COMPILER_OPTIONS = ("sdk", "sysroot", "cc")
USER_NAME = re.compile(r"\w[\w.@+-]*")
_ADDRESS = re.compile(
    rf"(?P<user>{USER_NAME.pattern}@)?"
    r"(?:\[(?P<ipv6>[\w:.%]+)\]|(?P<host>\w[\w.-]*))(?::(?P<port>\d{1,5}))?"
)
# These come first, because ssh keeps the first value that it meets. Who we are, the route and
# the host-key checks stay as the user has them.
_PLAIN_SESSION = ("-T", "-x", "-oRemoteCommand=none", "-oClearAllForwardings=yes")
_MASTER = (
    *("-oControlMaster=yes", "-oControlPersist=no", "-oConnectTimeout=20"),
    *("-oServerAliveInterval=10", "-oServerAliveCountMax=6"),
)
# Without the master, ssh would quietly open a second connection.
_CLIENT = ("-oControlMaster=no", "-oProxyCommand=false", "-oLogLevel=ERROR")
# The master keeps our terminal, to ask for a password, but must outlive Ctrl-C so that the target
# can clean up. It ends with its input, so also when we are killed.
_HOLDER = """trap '' INT HUP; folder=$1; shift; exec 3<&0
"$@" <&3 & trap 'kill $! 2>/dev/null' TERM; exec >/dev/null; wait; wait; rm -rf "$folder"
"""
_HELLO = """exec 2>/dev/null
boot=$(cat /proc/sys/kernel/random/boot_id || sysctl -nx kern.boot_id || sysctl -n kern.boottime)
echo @cb "$(uname -p || echo unknown)" $boot; exec cat >/dev/null"""
# Enough work is sent ahead to cover a slow link's round trip several times.
_SECONDS_AHEAD = 2.0


# To open a session takes two round trips, so a few wait ready, each to be told its script.
_SPARES = 3
_AWAIT_SCRIPT = 'IFS= read -r script && eval "$(printf "$script")"'


def _for_printf(script: str) -> bytes:
    octal = re.sub(rb"[^\w ./=,:;&|<>()*-]", lambda x: b"\\%03o" % x[0][0], os.fsencode(script))
    return b" " + octal


def for_any_shell(script: str) -> str:
    """sshd hands a command to the login shell, which may be csh or fish. They agree with sh on
    single-quoted text only while it has no newline, `!` or quote, so those travel in octal."""
    return f"""exec /bin/sh -c 'eval "$(printf "{_for_printf(script).decode()}")"'"""


class SshTarget(Target):
    """Use it in a `with` block. `options` are further arguments for ssh, such as `-i KEY`."""

    is_remote = True
    # sshd allows ten sessions on a connection, the spare ones included.
    most_lanes = 3

    def __init__(self, destination: str, options: Sequence[str] = (), address: str = "") -> None:
        self.address = address or f"ssh://{destination}"
        self.destination = destination
        self.options = list(options)
        # For how long a link that was lost is worth waiting for.
        self.patience = 0.0
        self._machine = ""
        self._sdk: dict[str, str] = {}
        self._master: subprocess.Popen[bytes] | None = None
        self._socket = ""
        self._spares: list[subprocess.Popen[bytes]] = []

    @classmethod
    def at(cls, address: str) -> Self:
        place, given = split_address(address, ("wait", *COMPILER_OPTIONS))
        found = _ADDRESS.fullmatch(place)
        if not found or not 0 < int(found["port"] or 22) < 65536:
            raise InputError(f"--target {address[:200]}: write it as ssh://[USER@]HOST[:PORT]")
        options = ["-p", found["port"]] if found["port"] else []
        if config := os.environ.get("COMPARTBENCH_SSH_CONFIG"):
            options += ["-F", str(Path(config).absolute())]
        target = cls((found["user"] or "") + (found["ipv6"] or found["host"]), options, address)
        target.patience = seconds_in(given, "wait", "15m")
        target._choose_compiler(given)
        return target

    def _choose_compiler(self, given: Mapping[str, str]) -> None:
        self.cross_compiler = given.get("cc")
        self._sdk = {name: given[name] for name in ("sdk", "sysroot") if name in given}
        if self._sdk and (self.cross_compiler or "sdk" not in self._sdk):
            raise InputError("--target: give either cc=COMMAND, or sdk=DIR and perhaps sysroot=DIR")

    def _ssh(self, role: Sequence[str], script: str) -> list[str]:
        options = [*_PLAIN_SESSION, *role, "-S", self._socket, *self.options]
        return ["ssh", *options, "--", self.destination, for_any_shell(script)]

    def command(self, script: str) -> list[str]:
        return self._ssh(_CLIENT, script)

    def spawn(self, script: str) -> subprocess.Popen[bytes]:
        if self._spares:
            session = self._spares.pop(0)
            with suppress(BrokenPipeError):
                os.write(cast(IO[bytes], session.stdin).fileno(), _for_printf(script) + b"\n")
        else:
            session = super().spawn(script)
        while self._master and len(self._spares) < _SPARES:
            self._spares.append(super().spawn(_AWAIT_SCRIPT))
        return session

    def rounds_in_flight(self, round_seconds: float) -> int:
        return 2 + min(int(_SECONDS_AHEAD / max(round_seconds, 1e-6)), 1000)

    def connect(self, patience: float = 0) -> None:
        """Opens the shared connection, and keeps trying for `patience` seconds."""
        if not shutil.which("ssh"):
            raise InputError(f"{self.address} needs ssh here (apt install openssh-client)")
        deadline, pause = time.monotonic() + patience, 0.25
        while cause := self._try_to_connect():
            if time.monotonic() + pause > deadline:
                raise TargetLostError(f"cannot reach {self.address}: {cause}")
            time.sleep(pause)
            pause = min(pause * 1.5, 10)

    def _try_to_connect(self) -> str | None:
        self.disconnect()
        # Not in TMPDIR: the path of a socket has at most 104 bytes.
        folder = tempfile.mkdtemp(prefix="compartbench-ssh-", dir="/tmp")
        self._socket = f"{folder}/link"
        with tempfile.TemporaryFile("w+", errors="replace") as errors:
            self._master = subprocess.Popen(
                ["/bin/sh", "-c", _HOLDER, "sh", folder, *self._ssh(_MASTER, _HELLO)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
            )
            try:
                for line in cast(IO[bytes], self._master.stdout):
                    if b"@cb " in line:
                        said = line.partition(b"@cb ")[2].decode(errors="replace").strip()
                        self._machine, _, self.boot = said.partition(" ")
                        return None
            except BaseException:
                self.disconnect()
                raise
            self.disconnect()
            errors.seek(0)
            return errors.read().strip()[-2000:] or "it ran no command"

    def is_lost(self) -> bool:
        with self.spawn("true") as check:
            errors = check.communicate()[1]
        if b"open refused by peer" in errors:
            raise MeasurementError(
                f"{self.address} allows too few sessions on one connection. "
                "Set MaxSessions to 10, the default, in its sshd_config"
            )
        return self.patience > 0 and check.returncode != 0

    def reconnect(self) -> None:
        self.connect(self.patience)

    def disconnect(self) -> None:
        if self._master:
            with self._master as master:
                master.terminate()
            self._master = None
        while self._spares:
            hang_up(self._spares.pop())

    def close(self) -> None:
        self.disconnect()

    def __enter__(self) -> Self:
        self.connect()
        if self._sdk:
            try:
                sdk, sysroot = self._sdk["sdk"], self._sdk.get("sysroot")
                self.cross_compiler = sdk_compiler(sdk, sysroot, self._machine)
            except InputError:
                self.close()
                raise
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: object, trace: TracebackType | None
    ) -> None:
        self.close()
