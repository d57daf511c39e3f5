"""Boots Debian's kernel, with a root file system that lies in memory."""

import shutil
from abc import abstractmethod
from pathlib import Path

from compartbench.targets.qemu.cache import Cached
from compartbench.targets.qemu.image import pack
from compartbench.targets.qemu.machine import Machine
from compartbench.targets.qemu.tools import run

TO_BOOT = {"ssh-keygen": "openssh-client", "cpio": "cpio"}


class DebianMachine(Machine):
    host_name: str
    # The kernel's name for the first serial port.
    console: str
    # A script that the guest's first process runs before it starts the network.
    services: Path | None = None

    def __init__(self, image: Cached) -> None:
        super().__init__()
        self.image = image

    @abstractmethod
    def _board(self) -> list[str]:
        """The emulator, with its machine, processor and memory."""

    def _write_initial_files(self) -> None:
        """Each boot gets new keys, in a second archive that the kernel unpacks over the first."""
        added = self.folder / "added"
        (added / "keys").mkdir(parents=True)
        for key in ("user", "added/keys/host"):
            run("make a key", ["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", key], self.folder)
        shutil.copy(self.folder / "user.pub", added / "keys")
        (self.folder / "known_hosts").write_text(f"guest {(added / 'keys/host.pub').read_text()}")
        shutil.copyfile(Path(__file__).with_name("init.sh"), added / "init")
        (added / "init").chmod(0o755)
        (added / "services").write_text(self.services.read_text() if self.services else "")
        pack(added, self.folder / "added.cpio")
        shutil.copyfile(self.image.folder / "root.cpio", self.folder / "initrd")
        with (self.folder / "initrd").open("ab") as initrd:
            initrd.write((self.folder / "added.cpio").read_bytes())

    def _prepare(self) -> list[str]:
        self._write_initial_files()
        return [
            *self._board(),
            *("-kernel", str(self.image.folder / "kernel"), "-initrd", "initrd"),
            *("-append", f"console={self.console} hostname={self.host_name} quiet panic=-1"),
            *(*self._network, "-device", "virtio-net-pci,netdev=net,romfile="),
        ]

    def _is_ready(self) -> bool:
        return "@cb ready" in self._log("console.log")

    def _login(self) -> dict[str, str]:
        key = f'"{self.folder}/user"'.replace("%", "%%")
        return {"IdentityFile": key, "IdentitiesOnly": "yes", "StrictHostKeyChecking": "yes"}
