"""Builds the guest's firmware, kernel and root file system, once, into the user's cache."""

import fcntl
import hashlib
import json
import lzma
import os
import shutil
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from compartbench.errors import MeasurementError
from compartbench.targets.optee.archive import SUITE, Archive
from compartbench.targets.optee.tools import CROSS_PREFIX, TO_BUILD, TO_RUN, require, run

# Part of the cache folder's name: raise it when an image of the old recipe would no longer do.
RECIPE = 1
PLATFORM = "vexpress-qemu_armv8a"
IN_GUEST = ("busybox-static", "tee-supplicant", "optee-client-dev", "optee-test-qemu")
MODULES = ("tee", "optee", "failover", "net_failover", "virtio_net")
# Dependencies of the packages' install scripts, which never run. They would slow each boot.
_UNUSED = (
    "usr/share",
    "usr/lib/systemd",
    "usr/lib/*/systemd",
    "usr/lib/*/perl-base",
    "usr/lib/*/gconv",
)
_RECORD = "image.json"


@dataclass(frozen=True)
class Image:
    folder: Path

    @property
    def dev_kit(self) -> Path:
        return self.folder / "dev-kit"

    @property
    def client(self) -> Path:
        """Holds include/ and lib/ of the TEE client library."""
        return self.folder / "client"

    @property
    def versions(self) -> dict[str, str]:
        return dict(json.loads((self.folder / _RECORD).read_text())["packages"])

    def checksums(self) -> dict[str, str]:
        sums = {}
        for path in sorted(self.folder.rglob("*")):
            if path.is_file() and path.name != _RECORD and "__pycache__" not in path.parts:
                with path.open("rb") as file:
                    digest = hashlib.file_digest(file, "sha256").hexdigest()
                sums[str(path.relative_to(self.folder))] = digest
        return sums

    def damage(self) -> str | None:
        try:
            recorded = dict(json.loads((self.folder / _RECORD).read_text())["files"])
        except (OSError, ValueError, LookupError, TypeError):
            return f"{_RECORD} cannot be read"
        found = self.checksums()
        changed = [name for name, digest in recorded.items() if found.get(name) != digest]
        return f"{changed[0]} has changed" if changed else None


def pack(root: Path, archive: Path) -> None:
    names = "".join(f"{path.relative_to(root)}\n" for path in sorted(root.rglob("*")))
    command = ["cpio", "--quiet", "-o", "-H", "newc", "-R", "0:0", "-O", str(archive)]
    run("pack its file system", command, root, text=names)


def _unpack(packages: list[Path], into: Path) -> None:
    for package in packages:
        run(f"unpack {package.name}", ["dpkg-deb", "-x", package, into], package.parent)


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


def _complete_root(root: Path, parts: Path) -> None:
    for pattern in _UNUSED:
        for folder in root.glob(pattern):
            shutil.rmtree(folder)
    for name in ("bin", "sbin", "lib"):
        (root / name).symlink_to(f"usr/{name}")
    (root / "modules").mkdir()
    for order, name in enumerate(MODULES):
        module = lzma.decompress(next(parts.rglob(f"{name}.ko.xz")).read_bytes())
        (root / f"modules/{order}-{name}.ko").write_bytes(module)


def _build(work: Path) -> Image:
    archive = Archive(work / "apt")
    kernel = archive.dependency_of("linux-image-arm64")
    outside = archive.packages("optee-os", "optee-os-dev", "u-boot-qemu", kernel)
    inside = archive.packages_with_dependencies(*IN_GUEST, "openssh-server")
    source = archive.source("arm-trusted-firmware")
    parts, root, image = work / "parts", work / "root", Image(work / "image")
    _unpack(outside, parts)
    _unpack(inside, root)
    _complete_root(root, parts)
    (image.client / "lib").mkdir(parents=True)
    # Not in the cache, whose path may hold a space, which make cannot take.
    with tempfile.TemporaryDirectory(prefix="compartbench-firmware-") as name:
        shutil.copy(_build_firmware(source, parts, Path(name)), image.folder / "firmware.bin")
    next(parts.glob("boot/vmlinuz-*")).rename(image.folder / "kernel")
    (parts / "usr/lib/optee-os-dev" / PLATFORM).rename(image.dev_kit)
    shutil.copy(root / "usr/lib/aarch64-linux-gnu/libteec.so", image.client / "lib")
    (root / "usr/include").rename(image.client / "include")
    pack(root, image.folder / "root.cpio")
    packages = dict(file.stem.split("_")[:2] for file in (*outside, *inside, source))
    record = {"packages": packages, "files": image.checksums()}
    (image.folder / _RECORD).write_text(json.dumps(record, indent=1))
    return image


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "compartbench"


def cached_image() -> Image:
    """An image enters the cache whole or not at all, and is checked at each use."""
    image = Image(cache_folder().resolve() / f"optee-qemu-{SUITE}-{RECIPE}")
    work = image.folder.with_suffix(".building")
    try:
        image.folder.parent.mkdir(parents=True, exist_ok=True)
        with image.folder.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            damage = image.damage()
            if not damage:
                return image
            require(TO_BUILD | TO_RUN)
            why = f"The cached one is damaged: {damage}" if image.folder.exists() else "Needed once"
            print(f"Building the OP-TEE guest (150 MB to download). {why}.", file=sys.stderr)
            for stale in (work, image.folder):
                shutil.rmtree(stale, ignore_errors=True)
            try:
                _build(work).folder.rename(image.folder)
            finally:
                shutil.rmtree(work, ignore_errors=True)
    except OSError as error:
        raise MeasurementError(f"cannot build the OP-TEE guest in {work.parent}: {error}") from None
    return image
