"""The target `optee-qemu`: a guest that lives for one command, reached over SSH."""

from compartbench.errors import InputError, unknown
from compartbench.results.model import Fact
from compartbench.targets.optee.core import CROSS_PREFIX
from compartbench.targets.optee.image import QEMU, TO_RUN, cached_image
from compartbench.targets.optee.machine import Hardware, OpteeMachine
from compartbench.targets.options import split_address
from compartbench.targets.qemu.guest import Guest, count_of_cores, emulator_fact
from compartbench.targets.qemu.tools import require

# As a Raspberry Pi 3. OP-TEE is built for no more.
MOST_CORES = 4
STORAGE_FOLDER = "/var/lib/optee-client/data/tee"
CLOCKS = ("host", "instructions")


def hardware_of(address: str) -> Hardware:
    options = split_address(f"://{address}", ("clock", "cores"))[1]
    clock = options.get("clock", "host").lower()
    if clock not in CLOCKS:
        raise InputError(f"--target: {unknown('clock', clock, CLOCKS)}")
    usual = 1 if clock == "instructions" else MOST_CORES
    cores = count_of_cores(options.get("cores", str(usual)), MOST_CORES)
    if clock == "instructions" and cores != 1:
        raise InputError("--target: QEMU counts all cores' instructions as one, so give cores=1")
    return Hardware(cores, icount=clock == "instructions")


class OpteeGuest(Guest):
    cross_compiler = f"{CROSS_PREFIX}gcc"

    def __init__(self, address: str) -> None:
        super().__init__(address, "root")
        self.hardware = hardware_of(address)
        if self.hardware.icount:
            self.notes = (
                "The machine is emulated. Its times count instructions, 1 ns each, "
                "and say nothing of hardware.",
            )

    def _new_machine(self) -> OpteeMachine:
        require(OpteeMachine.title, TO_RUN)
        image = cached_image()
        self.settings = {
            "optee": {
                "dev_kit": str(image.dev_kit),
                "client": str(image.client),
                "wipe_folder": STORAGE_FOLDER,
            }
        }
        clock = "instruction count" if self.hardware.icount else "the host's"
        packages = ", ".join(
            f"{name} {image.versions[name]}" for name in ("optee-os", "arm-trusted-firmware")
        )
        self.facts = (
            emulator_fact(QEMU),
            Fact(name="Guest clock", value=clock, command=f"--target {self.address}"),
            Fact(name="Firmware", value=f"Debian's {packages}", command="cat image.json"),
        )
        return OpteeMachine(image, self.hardware)
