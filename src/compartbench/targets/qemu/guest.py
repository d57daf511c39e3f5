"""A target that is booted for one command, and reached over SSH."""

import sys
from abc import abstractmethod
from pathlib import Path
from types import TracebackType

from compartbench.errors import InputError
from compartbench.results.model import Fact
from compartbench.targets.qemu.machine import Machine
from compartbench.targets.qemu.tools import run
from compartbench.targets.ssh import SshTarget


def count_of_cores(given: str, most: int) -> int:
    if given not in map(str, range(1, most + 1)):
        raise InputError(f"--target: the guest has 1 to {most} cores, not '{given[:20]}'")
    return int(given)


def emulator_fact(emulator: str) -> Fact:
    version = run("ask QEMU's version", [emulator, "--version"], Path("/")).partition("\n")[0]
    return Fact(name="Emulator", value=version, command=f"{emulator} --version")


class Guest(SshTarget):
    labels = ("emulated",)
    notes: tuple[str, ...] = (
        "The machine is emulated. Its times are QEMU's, and say nothing of hardware.",
    )

    def __init__(self, address: str, user: str) -> None:
        super().__init__(f"{user}@127.0.0.1", address=address)
        self.machine: Machine | None = None
        # Any patience at all has a lost guest booted again.
        self.patience = 1

    @abstractmethod
    def _new_machine(self) -> Machine:
        """One that is ready to boot. This is also the time to set `facts`."""

    def _stop(self) -> None:
        self.disconnect()
        if self.machine:
            self.machine.stop()
            self.machine = None

    def connect(self, patience: float = 0) -> None:
        """Loopback drops no link, so a guest that was lost has crashed, and is booted again."""
        if self.machine:
            print(f"Lost {self.machine.title}.{self.machine.last_words()}", file=sys.stderr)
        self._stop()
        try:
            self.machine = self._new_machine()
            print(f"Booting {self.machine.title}.", file=sys.stderr)
            self.machine.boot()
            self.options = self.machine.ssh_options
            super().connect()
        except BaseException:
            self._stop()
            raise

    def __exit__(
        self, kind: type[BaseException] | None, error: object, trace: TracebackType | None
    ) -> None:
        self._stop()
