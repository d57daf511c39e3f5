"""The targets `qemu://aarch64` and `qemu://x86_64`: Debian on a processor with every defence."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from compartbench.errors import InputError, unknown
from compartbench.results.model import Fact
from compartbench.targets.options import split_address
from compartbench.targets.qemu.archive import SUITE, Archive
from compartbench.targets.qemu.cache import Cached, cached
from compartbench.targets.qemu.debian import TO_BOOT, DebianMachine
from compartbench.targets.qemu.guest import Guest, emulator_fact, size_options
from compartbench.targets.qemu.image import TO_BUILD, System
from compartbench.targets.qemu.tools import require
from compartbench.units import split_commas

# Part of the cache folder's name: raise it when an image of the old recipe would no longer do.
RECIPE = 1
# As init.sh makes them.
USERS = ("user", "root")
MOST_PACKAGES = 100
_PACKAGE = re.compile(r"[a-z0-9][a-z0-9+.-]{0,80}[a-z0-9+]")


@dataclass(frozen=True)
class Architecture:
    name: str
    # Debian's name for it.
    port: str
    board: tuple[str, ...]
    console: str
    emulator_package: str
    compiler_packages: str

    @property
    def emulator(self) -> str:
        return f"qemu-system-{self.name}"

    @property
    def compiler(self) -> str:
        return f"{self.name}-linux-gnu-gcc"

    @property
    def to_run(self) -> dict[str, str]:
        programs = {self.emulator: self.emulator_package, self.compiler: self.compiler_packages}
        return TO_BOOT | programs


ARCHITECTURES = {
    "aarch64": Architecture(
        name="aarch64",
        port="arm64",
        # QEMU's own way to sign pointers is far quicker to emulate than the architecture's.
        # With lpa2, addresses have 52 bits, which leaves a signature 3 bits and not the usual 7.
        board=(
            "-machine",
            "virt,mte=on,gic-version=3",
            "-cpu",
            "max,pauth-impdef=on,sve=off,lpa2=off",
        ),
        console="ttyAMA0",
        emulator_package="qemu-system-arm",
        compiler_packages="gcc-aarch64-linux-gnu libc6-dev-arm64-cross",
    ),
    "x86_64": Architecture(
        name="x86_64",
        port="amd64",
        board=("-machine", "q35", "-cpu", "max,la57=off"),
        console="ttyS0",
        emulator_package="qemu-system-x86",
        compiler_packages="gcc-x86-64-linux-gnu libc6-dev",
    ),
}


def cached_image(architecture: Architecture, packages: Sequence[str] = ()) -> Cached:
    title = f"the {architecture.name} guest"

    def build(work: Path, into: Path) -> list[Path]:
        require(title, TO_BUILD)
        archive = Archive(work / "apt", architecture.port)
        # Debian's kernel for virtual machines is a third the size of its usual one.
        kernel = f"linux-image-cloud-{architecture.port}"
        system = System(archive, work, kernel, ("libstdc++6", *packages))
        # With a disk driver, the same kernel also boots a disk image.
        system.store(into, modules=("virtio_blk",))
        return system.downloads

    name = f"qemu-{architecture.name}-{SUITE}-{RECIPE}"
    if packages:
        name += f"-{hashlib.sha256(' '.join(packages).encode()).hexdigest()[:12]}"
    return cached(name, title, 60, build)


class StockMachine(DebianMachine):
    def __init__(self, image: Cached, architecture: Architecture, size: Sequence[str]) -> None:
        super().__init__(image)
        self.title = f"the {architecture.name} guest"
        self.host_name = f"qemu-{architecture.port}"
        self.console = architecture.console
        self._command = [architecture.emulator, *architecture.board, *size]

    def _board(self) -> list[str]:
        return self._command


def _packages(given: str) -> list[str]:
    names = sorted(set(split_commas(given.lower())))
    if len(names) > MOST_PACKAGES:
        raise InputError(f"--target: packages: give at most {MOST_PACKAGES}")
    for name in names:
        if not _PACKAGE.fullmatch(name):
            raise InputError(f"--target: packages: '{name[:80]}' is no name of a Debian package")
    return names


class StockGuest(Guest):
    def __init__(self, address: str, architecture: Architecture) -> None:
        options = split_address(address, ("user", "cores", "memory", "packages"))[1]
        if (user := options.get("user", USERS[0]).lower()) not in USERS:
            raise InputError(f"--target: {unknown('user', user, USERS)}")
        super().__init__(address, user)
        self.architecture = architecture
        self.cross_compiler = architecture.compiler
        self.size = size_options(options)
        self.packages = _packages(options.get("packages", ""))

    def _new_machine(self) -> StockMachine:
        require(f"qemu://{self.architecture.name}", self.architecture.to_run)
        image = cached_image(self.architecture, self.packages)
        named = ", ".join(
            f"{name} {version}"
            for name, version in image.versions.items()
            if name in ("libc6", *self.packages)
        )
        self.facts = (
            emulator_fact(self.architecture.emulator),
            Fact(name="Packages", value=f"Debian's {named}", command="cat image.json"),
        )
        return StockMachine(image, self.architecture, self.size)
