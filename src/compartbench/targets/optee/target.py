"""The target `optee-qemu`: a guest that lives for one command, reached over SSH."""

import sys
from types import TracebackType

from compartbench.errors import InputError, unknown
from compartbench.results.model import Fact
from compartbench.targets.optee.image import cached_image
from compartbench.targets.optee.machine import Hardware, Machine
from compartbench.targets.optee.tools import CROSS_PREFIX, QEMU, TO_RUN, require, run
from compartbench.targets.options import split_address
from compartbench.targets.ssh import SshTarget

# Debian's OP-TEE is built for no more.
MOST_CORES = 4
CLOCKS = ("host", "instructions")


def hardware_of(address: str) -> Hardware:
    options = split_address(f"://{address}", ("clock", "cores"))[1]
    clock, cores = options.get("clock", "host").lower(), options.get("cores", "1")
    if clock not in CLOCKS:
        raise InputError(f"--target: {unknown('clock', clock, CLOCKS)}")
    if cores not in map(str, range(1, MOST_CORES + 1)):
        raise InputError(f"--target: the guest has 1 to {MOST_CORES} cores, not '{cores[:20]}'")
    if clock == "instructions" and cores != "1":
        raise InputError("--target: QEMU counts all cores' instructions as one, so give cores=1")
    return Hardware(int(cores), icount=clock == "instructions")


class OpteeGuest(SshTarget):
    labels = ("emulated",)
    cross_compiler = f"{CROSS_PREFIX}gcc"

    def __init__(self, address: str) -> None:
        super().__init__("root@127.0.0.1", address=address)
        self.hardware = hardware_of(address)
        self.machine: Machine | None = None
        # Any patience at all has a lost guest booted again.
        self.patience = 1
        clock = "count instructions, 1 ns each" if self.hardware.icount else "are QEMU's"
        self.notes = (f"The machine is emulated. Its times {clock}, and say nothing of hardware.",)

    def _boot(self) -> None:
        require(TO_RUN)
        image = cached_image()
        print("Booting the OP-TEE guest.", file=sys.stderr)
        self.machine = Machine(image, self.hardware)
        self.options = self.machine.ssh_options
        self.settings = {"optee": {"dev_kit": str(image.dev_kit), "client": str(image.client)}}
        version = run("ask QEMU's version", [QEMU, "--version"], image.folder).splitlines()[0]
        clock = "instruction count" if self.hardware.icount else "the host's"
        packages = ", ".join(
            f"{name} {image.versions[name]}" for name in ("optee-os", "arm-trusted-firmware")
        )
        self.facts = (
            Fact(name="Emulator", value=version, command=f"{QEMU} --version"),
            Fact(name="Guest clock", value=clock, command=f"--target {self.address}"),
            Fact(name="Firmware", value=f"Debian's {packages}", command="cat image.json"),
        )

    def _stop(self) -> None:
        self.disconnect()
        if self.machine:
            self.machine.stop()
            self.machine = None

    def connect(self, patience: float = 0) -> None:
        """Loopback drops no link, so a guest that was lost has crashed, and is booted again."""
        if self.machine:
            print(f"The OP-TEE guest was lost.{self.machine.last_words()}", file=sys.stderr)
        self._stop()
        try:
            self._boot()
            super().connect()
        except BaseException:
            self._stop()
            raise

    def __exit__(
        self, kind: type[BaseException] | None, error: object, trace: TracebackType | None
    ) -> None:
        self._stop()
