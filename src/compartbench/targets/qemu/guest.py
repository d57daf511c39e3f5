"""A target that is booted for one command, and reached over SSH."""

import sys
from abc import abstractmethod
from collections.abc import Mapping
from pathlib import Path

from compartbench.errors import InputError
from compartbench.results.model import Fact
from compartbench.targets.qemu.machine import Machine
from compartbench.targets.qemu.tools import run
from compartbench.targets.ssh import SshTarget
from compartbench.units import parse_size

MOST_CORES = 8
# The port may answer before the guest lets anyone log in.
LOGIN_SECONDS = 60


def count_of_cores(given: str, most: int) -> int:
    if given not in map(str, range(1, most + 1)):
        raise InputError(f"--target: the guest has 1 to {most} cores, not '{given[:20]}'")
    return int(given)


def size_options(given: Mapping[str, str]) -> list[str]:
    """QEMU's options for the `cores` and `memory` of an address."""
    try:
        megabytes = parse_size(given.get("memory", "2GiB")) >> 20
    except ValueError as error:
        raise InputError(f"--target: memory: {error}") from None
    if not 256 <= megabytes <= 1 << 20:
        raise InputError("--target: memory: give 256MiB to 1024GiB, with the unit")
    return ["-smp", str(count_of_cores(given.get("cores", "1"), MOST_CORES)), "-m", str(megabytes)]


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

    def close(self) -> None:
        self.disconnect()
        if self.machine:
            self.machine.stop()
            self.machine = None

    def connect(self, patience: float = 0) -> None:
        """Loopback drops no link, so a guest that was lost has crashed, and is booted again."""
        if self.machine:
            print(f"Lost {self.machine.title}.{self.machine.last_words()}", file=sys.stderr)
        self.close()
        try:
            self.machine = self._new_machine()
            print(f"Booting {self.machine.title}.", file=sys.stderr)
            self.machine.boot()
            self.options = self.machine.ssh_options
            super().connect(LOGIN_SECONDS)
        except BaseException:
            self.close()
            raise
