"""One run of QEMU, which ends when we do."""

import re
import socket
import subprocess
import time
from abc import ABC, abstractmethod
from contextlib import ExitStack
from pathlib import Path

from compartbench.errors import MeasurementError
from compartbench.scratch import scratch_folder
from compartbench.targets.qemu.tools import kept_program


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


class Machine(ABC):
    """Its files lie in `folder`, and the guest's SSH server is at `port` on loopback."""

    # What messages call it.
    title: str
    boot_seconds: float = 300
    # What the console says when the guest will not go on.
    fatal = re.compile(r"Kernel panic|^panic: |^mountroot>|No bootable device", re.MULTILINE)

    def __init__(self) -> None:
        self._held = ExitStack()
        self._qemu: subprocess.Popen[bytes] | None = None

    @abstractmethod
    def _prepare(self) -> list[str]:
        """Writes the files that QEMU needs, and gives its command, less console and display."""

    @abstractmethod
    def _is_ready(self) -> bool: ...

    @abstractmethod
    def _login(self) -> dict[str, str]:
        """The options of ssh that say which keys it uses and trusts."""

    @property
    def _working_folder(self) -> Path:
        return self.folder

    @property
    def ssh_options(self) -> list[str]:
        options = self._login() | {
            "UserKnownHostsFile": f'"{self.folder}/known_hosts"'.replace("%", "%%"),
            "HostKeyAlias": "guest",
            "BatchMode": "yes",
            # The default exchange takes seconds on an emulated processor.
            "KexAlgorithms": "^curve25519-sha256",
            "Port": str(self.port),
        }
        return ["-F", "none", *(f"-o{name}={value}" for name, value in options.items())]

    @property
    def _network(self) -> list[str]:
        """The guest can be reached on one port, and can reach nothing."""
        return ["-netdev", f"user,id=net,restrict=on,hostfwd=tcp:127.0.0.1:{self.port}-:22"]

    def boot(self) -> None:
        try:
            self.folder = self._held.enter_context(scratch_folder(prefix="compartbench-guest-"))
            self.port = _free_port()
            emulator, *options = self._prepare()
            plain = ("-nodefaults", "-no-reboot", "-display", "none")
            command = [emulator, *plain, "-serial", f"file:{self.folder}/console.log", *options]
            log = self._held.enter_context((self.folder / "qemu.log").open("wb"))
            qemu = kept_program(command, self._working_folder, log, {"TMPDIR": str(self.folder)})
            self._qemu = self._held.enter_context(qemu)
            self._await_boot()
        except BaseException as error:
            self.stop()
            if isinstance(error, OSError):
                raise MeasurementError(f"cannot boot {self.title}: {error}") from None
            raise

    def _log(self, name: str) -> str:
        path = self.folder / name
        return path.read_text(errors="replace") if path.exists() else ""

    def _logs(self) -> dict[str, str]:
        console = self._log("console.log")
        # What follows a panic is a stack trace, and the cause stands before it.
        if fatal := self.fatal.search(console):
            console = console[: fatal.end()] + console[fatal.end() :].partition("\n")[0]
        return {"QEMU": self._log("qemu.log"), "console": console}

    def last_words(self) -> str:
        return "".join(
            f"\n  {name}: {line.strip()[:200]}"
            for name, text in self._logs().items()
            for line in text.strip().splitlines()[-4:]
            if line.strip()
        )

    def _await_boot(self) -> None:
        deadline = time.monotonic() + self.boot_seconds
        while not self._is_ready():
            if self._qemu and self._qemu.poll() is not None:
                cause = f"QEMU ended with status {self._qemu.returncode}"
            elif self.fatal.search(self._log("console.log")):
                cause = "it reported a fatal error"
            elif time.monotonic() > deadline:
                cause = f"it was not ready after {self.boot_seconds:g} s"
            else:
                time.sleep(0.05)
                continue
            raise MeasurementError(f"{self.title} did not boot: {cause}{self.last_words()}")

    def stop(self) -> None:
        """A guest writes to no disk that is kept, so it has nothing to save."""
        self._held.close()
