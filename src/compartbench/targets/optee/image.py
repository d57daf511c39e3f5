"""Builds the OP-TEE guest: a Debian guest, with firmware and the kit that TAs are built with."""

import os
import shutil
from pathlib import Path

from compartbench.targets.qemu import image
from compartbench.targets.qemu.archive import SUITE, Archive
from compartbench.targets.qemu.cache import Cached, cached
from compartbench.targets.qemu.debian import TO_BOOT
from compartbench.targets.qemu.tools import kept_folder, require, run, temporary_prefix

# Part of the cache folder's name: raise it when an image of the old recipe would no longer do.
RECIPE = 1
PLATFORM = "vexpress-qemu_armv8a"
IN_GUEST = ("tee-supplicant", "optee-client-dev", "optee-test-qemu")
CROSS_PREFIX = "aarch64-linux-gnu-"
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


def _build_firmware(source: Path, parts: Path, work: Path) -> Path:
    """Debian ships no Trusted Firmware for QEMU, so it is built from Debian's source."""
    run("unpack Trusted Firmware", ["dpkg-source", "-x", source, "firmware"], work)
    (work / "parts").symlink_to(parts)
    optee = f"../parts/usr/lib/optee/{PLATFORM}"
    settings = {
        "CROSS_COMPILE": CROSS_PREFIX,
        "PLAT": "qemu",
        "SPD": "opteed",
        # As Debian's OP-TEE. With the default, GICv2, the boot hangs with no message.
        "QEMU_USE_GIC_DRIVER": "QEMU_GICV3",
        # The worlds share the timer's registers, so a TA can read the counter that Linux reads.
        "NS_TIMER_SWITCH": "0",
        "BL32": f"{optee}/tee-header_v2.bin",
        "BL32_EXTRA1": f"{optee}/tee-pager_v2.bin",
        "BL32_EXTRA2": f"{optee}/tee-pageable_v2.bin",
        "BL33": "../parts/usr/lib/u-boot/qemu_arm64/u-boot.bin",
    }
    words = [f"{name}={value}" for name, value in settings.items()]
    command = ["env", "-i", f"PATH={os.environ['PATH']}", "make", f"-j{os.cpu_count() or 1}"]
    run("build Trusted Firmware", [*command, *words, "all", "fip"], work / "firmware")
    return work / "firmware/build/qemu/release/qemu_fw.bios"


def _build(work: Path, into: Path) -> list[Path]:
    require("the OP-TEE guest", TO_BUILD | TO_RUN)
    archive = Archive(work / "apt", "arm64", ("deb", "deb-src"))
    outside = ("optee-os", "optee-os-dev", "u-boot-qemu")
    system = image.System(archive, work, "linux-image-arm64", IN_GUEST, *outside)
    source = archive.source("arm-trusted-firmware")
    made = Image(into)
    # Not in the cache, whose path may hold a space, which make cannot take.
    with kept_folder(temporary_prefix("firmware")) as folder:
        shutil.copy(_build_firmware(source, system.parts, folder), into / "firmware.bin")
    (system.parts / "usr/lib/optee-os-dev" / PLATFORM).rename(made.dev_kit)
    (made.client / "lib").mkdir(parents=True)
    shutil.copy(system.root / "usr/lib/aarch64-linux-gnu/libteec.so", made.client / "lib")
    (system.root / "usr/include").rename(made.client / "include")
    system.store(into, modules=("tee", "optee"))
    return [*system.downloads, source]


def cached_image() -> Image:
    return Image(cached(f"optee-qemu-{SUITE}-{RECIPE}", "the OP-TEE guest", 150, _build).folder)
