"""Makes a guest's kernel and root file system from Debian's packages. No install script runs."""

import lzma
import shutil
from collections.abc import Sequence
from pathlib import Path

from compartbench.targets.qemu.archive import Archive
from compartbench.targets.qemu.tools import run

TO_BUILD = {"apt-get": "apt", "dpkg-deb": "dpkg"}
_IN_EVERY_GUEST = ("busybox-static", "openssh-server")
_NETWORK_MODULES = ("failover", "net_failover", "virtio_net")
# Dependencies of the packages' install scripts. They would slow each boot.
_UNUSED = (
    "usr/share",
    "usr/lib/systemd",
    "usr/lib/*/systemd",
    "usr/lib/*/perl-base",
    "usr/lib/*/gconv",
)


def pack(root: Path, archive: Path) -> None:
    script = 'find . -mindepth 1 | sort | cpio --quiet -o -H newc -R 0:0 -O "$1"'
    run("pack the guest's file system", ["sh", "-c", script, "sh", archive], root)


def _unpack(packages: Sequence[Path], into: Path) -> None:
    for package in packages:
        run(f"unpack {package.name}", ["dpkg-deb", "-x", package, into], package.parent)


class System:
    """Unpacked packages, until `store` makes a guest of them."""

    def __init__(
        self, archive: Archive, work: Path, kernel: str, inside: Sequence[str], *outside: str
    ) -> None:
        """`inside` and its dependencies go to `root`; the kernel and `outside` to `parts`."""
        self.root, self.parts = work / "root", work / "parts"
        # The kernel's own package changes its name with each release.
        parts = archive.packages(archive.dependency_of(kernel), *outside)
        root = archive.packages_with_dependencies(*_IN_EVERY_GUEST, *inside)
        _unpack(parts, self.parts)
        _unpack(root, self.root)
        self.downloads = [*parts, *root]

    def store(self, into: Path, modules: Sequence[str] = ()) -> None:
        """Writes `kernel` and `root.cpio`. The guest loads the `modules` in their order."""
        for pattern in _UNUSED:
            for folder in self.root.glob(pattern):
                shutil.rmtree(folder)
        for name in ("bin", "sbin", "lib", "lib64"):
            (self.root / name).symlink_to(f"usr/{name}")
        (self.root / "modules").mkdir()
        for order, name in enumerate((*modules, *_NETWORK_MODULES)):
            module = lzma.decompress(next(self.parts.rglob(f"{name}.ko.xz")).read_bytes())
            (self.root / f"modules/{order}-{name}.ko").write_bytes(module)
        next(self.parts.glob("boot/vmlinuz-*")).rename(into / "kernel")
        pack(self.root, into / "root.cpio")
