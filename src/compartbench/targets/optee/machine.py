"""The emulated board: Arm with TrustZone, and firmware that starts OP-TEE before Linux."""

import re
from dataclasses import dataclass
from pathlib import Path

from compartbench.targets.optee.image import QEMU, Image
from compartbench.targets.qemu.debian import DebianMachine

# Not the addresses of a stack trace, which would push the cause out of sight.
_SECURE_ERROR = re.compile(r"^E/TC:\S+ \S* +(?!0x|Call stack)\S.*", re.MULTILINE)


@dataclass(frozen=True)
class Hardware:
    cores: int = 1
    # One instruction is one nanosecond of the guest's time, whatever else the host is doing.
    icount: bool = False


class OpteeMachine(DebianMachine):
    title = "the OP-TEE guest"
    host_name = "optee-qemu"
    console = "ttyAMA0"
    services = Path(__file__).with_name("services.sh")
    # Linux, OP-TEE, Trusted Firmware, and U-Boot's prompt.
    fatal = re.compile(r"Kernel panic|PANIC|^ERROR: +(?!QEMU System)|^=> ", re.MULTILINE)

    def __init__(self, image: Image, hardware: Hardware) -> None:
        super().__init__(image)
        self.hardware = hardware

    def _board(self) -> list[str]:
        return [
            *(QEMU, "-machine", "virt,secure=on,gic-version=3", "-cpu", "cortex-a53"),
            *("-smp", str(self.hardware.cores), "-m", "1024"),
            # A fixed seed gives every boot one layout of memory, and so one count of instructions.
            *(("-icount", "shift=0", "-seed", "1") if self.hardware.icount else ()),
            *("-serial", "file:secure.log", "-bios", str(self.image.folder / "firmware.bin")),
        ]

    def _logs(self) -> dict[str, str]:
        errors = _SECURE_ERROR.findall(self._log("secure.log"))
        return super()._logs() | {"secure console": "\n".join(errors)}
