"""Builds the OP-TEE guest: a Debian guest, with firmware and the kit that TAs are built with."""

import shutil
import sys
from pathlib import Path

from compartbench.errors import CompartbenchError
from compartbench.scratch import scratch_folder
from compartbench.targets.optee.core import CROSS_PREFIX, PARTS, PLATFORM, build_core, make
from compartbench.targets.qemu import image
from compartbench.targets.qemu.archive import SUITE, Archive
from compartbench.targets.qemu.cache import Cached, cached
from compartbench.targets.qemu.debian import TO_BOOT
from compartbench.targets.qemu.tools import require, run

# Part of the cache folder's name: raise it when an image of the old recipe would no longer do.
RECIPE = 2
# Not every mirror has the source of the stable release's OP-TEE.
CORE_SUITE = "sid"
IN_GUEST = ("tee-supplicant", "optee-client-dev", "optee-test-qemu")
QEMU = "qemu-system-aarch64"
TO_RUN = TO_BOOT | {
    QEMU: "qemu-system-arm",
    f"{CROSS_PREFIX}gcc": "gcc-aarch64-linux-gnu libc6-dev-arm64-cross",
    "make": "make",
}
TO_BUILD = image.TO_BUILD | {"dpkg-source": "dpkg-dev", "dtc": "device-tree-compiler libssl-dev"}


class Image(Cached):
    @property
    def dev_kit(self) -> Path:
        return self.folder / "dev-kit"

    @property
    def client(self) -> Path:
        """Holds include/ and lib/ of the TEE client library."""
        return self.folder / "client"


def _build_firmware(source: Path, core: Path, parts: Path, work: Path) -> Path:
    """Debian ships no Trusted Firmware for QEMU, so it is built from Debian's source."""
    run("unpack Trusted Firmware", ["dpkg-source", "-x", source, "firmware"], work)
    (work / "core").symlink_to(core)
    (work / "parts").symlink_to(parts)
    settings = {
        "PLAT": "qemu",
        "SPD": "opteed",
        # As OP-TEE's. With the default, GICv2, the boot hangs with no message.
        "QEMU_USE_GIC_DRIVER": "QEMU_GICV3",
        # The worlds share the timer's registers, so a TA can read the counter that Linux reads.
        "NS_TIMER_SWITCH": "0",
        "BL33": "../parts/usr/lib/u-boot/qemu_arm64/u-boot.bin",
    }
    settings |= {name: f"../core/{file}" for name, file in PARTS.items()}
    make("Trusted Firmware", work / "firmware", settings, "all", "fip")
    return work / "firmware/build/qemu/release/qemu_fw.bios"


def _core(system: image.System, dev_kit: Path, work: Path) -> tuple[Path, list[Path]]:
    """The folder of OP-TEE's core, and the source that it was built from.

    That source changes with time. If it no longer builds, Debian's own build still gives a guest.
    """
    try:
        source = Archive(work / "apt", "arm64", ("deb-src",), CORE_SUITE).source("optee-os")
        return build_core(source, dev_kit, work), [source]
    except CompartbenchError as error:
        print(f"{error}\nSo the guest gets Debian's debug build, with no marks.", file=sys.stderr)
        return system.parts / "usr/lib/optee" / PLATFORM, []


def _build(work: Path, into: Path) -> list[Path]:
    require("the OP-TEE guest", TO_BUILD | TO_RUN)
    archive = Archive(work / "apt", "arm64", ("deb", "deb-src"))
    outside = ("optee-os", "optee-os-dev", "u-boot-qemu")
    system = image.System(archive, work, "linux-image-arm64", IN_GUEST, *outside)
    source = archive.source("arm-trusted-firmware")
    made = Image(into)
    (system.parts / "usr/lib/optee-os-dev" / PLATFORM).rename(made.dev_kit)
    # Not in the cache, whose path may hold a space, which make cannot take.
    with scratch_folder(prefix="compartbench-firmware-") as folder:
        core, core_source = _core(system, made.dev_kit, folder)
        shutil.copy(_build_firmware(source, core, system.parts, folder), into / "firmware.bin")
    (made.client / "lib").mkdir(parents=True)
    shutil.copy(system.root / "usr/lib/aarch64-linux-gnu/libteec.so", made.client / "lib")
    (system.root / "usr/include").rename(made.client / "include")
    system.store(into, modules=("tee", "optee"))
    return [*system.downloads, source, *core_source]


def cached_image() -> Image:
    return Image(cached(f"optee-qemu-{SUITE}-{RECIPE}", "the OP-TEE guest", 170, _build).folder)
