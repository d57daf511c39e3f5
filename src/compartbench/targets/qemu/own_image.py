"""The target `qemu://IMAGE?emulator=PROGRAM`: a user's own disk image, which is never changed."""

import os
import select
import shlex
import shutil
import socket
import stat
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from compartbench.errors import InputError
from compartbench.results.model import Fact
from compartbench.targets.options import seconds_in, split_address
from compartbench.targets.qemu.guest import Guest, emulator_fact, size_options
from compartbench.targets.qemu.machine import Machine
from compartbench.targets.ssh import COMPILER_OPTIONS, USER_NAME

_OPTIONS = ("emulator", "kernel", "bios", "options", "user", "key", "cores", "memory", "boot")
_COMPRESSED = (".xz", ".gz", ".zst", ".bz2", ".zip")


@dataclass(frozen=True)
class Board:
    options: str
    # Of its virtio devices: "pci", or "device" for those that are mapped into memory.
    bus: str = "pci"
    # A file that the emulator finds among its own.
    bios: str = ""
    needs_kernel: bool = False


# By the end of the emulator's name. Those for Arm and RISC-V are the boards that cheribuild starts.
BOARDS = {
    "morello": Board("-machine virt,gic-version=3 -cpu morello", bios="edk2-aarch64-code.fd"),
    "aarch64": Board("-machine virt,gic-version=3 -cpu cortex-a72", bios="edk2-aarch64-code.fd"),
    "riscv64cheri": Board("-machine virt", "device", "bbl-riscv64cheri-virt-fw_jump.bin", True),
    "riscv64": Board("-machine virt", "device", "default", True),
    # Some boot loaders give up without a screen.
    "x86_64": Board("-machine q35 -cpu max,la57=off -vga std"),
}


def _file(what: str, given: str) -> Path:
    path = Path(os.path.expanduser(given)).absolute()  # noqa: PTH111 (Path raises for ~unknown)
    try:
        if stat.S_ISREG(path.stat().st_mode):
            path.open("rb").close()
            return path
    except OSError as error:
        raise InputError(f"--target: the {what} {given[:200]}: {error.strerror}") from None
    raise InputError(f"--target: the {what} {given[:200]} is no file")


def _board_for(emulator: str) -> Board:
    if board := BOARDS.get(emulator.rpartition("qemu-system-")[2]):
        return board
    names = ", ".join(BOARDS)
    raise InputError(f"--target: give emulator=[FOLDER/]qemu-system-NAME, with a NAME of {names}")


def _firmware(board: Board, given: Mapping[str, str]) -> list[str]:
    if "kernel" not in given and board.needs_kernel:
        raise InputError("--target: on RISC-V QEMU loads the kernel itself, so give kernel=FILE")
    words = ["-kernel", str(_file("kernel", given["kernel"]))] if "kernel" in given else []
    if "bios" in given:
        return [*words, "-bios", str(_file("firmware", given["bios"]))]
    # On Arm the firmware's one job is to find a kernel on the disk.
    is_needed = board.bios and (board.needs_kernel or "kernel" not in given)
    return [*words, "-bios", board.bios] if is_needed else words


def command_for(image: Path, given: Mapping[str, str]) -> list[str]:
    board = _board_for(given.get("emulator", ""))
    emulator = given["emulator"]
    found = shutil.which(str(_file("emulator", emulator)) if "/" in emulator else emulator)
    if not found:
        raise InputError(f"--target: the emulator {emulator[:200]} is not installed as a program")
    try:
        extra = shlex.split(given.get("options", ""))
    except ValueError as error:
        raise InputError(f"--target: options: {error}") from None
    return [
        *(found, *board.options.split(), *size_options(given), *_firmware(board, given)),
        # Writes go to a file of QEMU's own, which is gone when it ends.
        *("-snapshot", "-drive", f"if=none,id=disk,file.filename={str(image).replace(',', ',,')}"),
        *("-device", f"virtio-blk-{board.bus},drive=disk", "-device", "virtio-rng-pci"),
        *("-device", f"virtio-net-{board.bus},netdev=net{',romfile=' * (board.bus == 'pci')}"),
        *extra,
    ]


class OwnMachine(Machine):
    def __init__(self, image: Path, command: list[str], key: Path | None, boot: float) -> None:
        super().__init__()
        self.title, self.boot_seconds = image.name, boot
        self._command, self._key = command, key
        self._calls: list[socket.socket] = []
        self._last_call = time.monotonic()

    @property
    def _working_folder(self) -> Path:
        """The user's `options` may name files."""
        return Path.cwd()

    def _prepare(self) -> list[str]:
        return [*self._command, *self._network]

    def _is_ready(self) -> bool:
        """QEMU takes a call at once, so only the greeting of the guest's sshd tells.

        A call that came before the guest had its network may wait a minute, so others follow it.
        They come ever more seldom, since each costs a slow guest seconds, and could swamp it.
        """
        if time.monotonic() > self._last_call + 2 ** len(self._calls):
            self._last_call = time.monotonic()
            with suppress(OSError):
                self._calls.append(socket.create_connection(("127.0.0.1", self.port), timeout=1))
        for call in select.select(self._calls, [], [], 0)[0]:
            self._calls.remove(call)
            with call, suppress(OSError):
                if call.recv(256).startswith(b"SSH-"):
                    self._hang_up()
                    return True
        return False

    def _hang_up(self) -> None:
        while self._calls:
            self._calls.pop().close()

    def stop(self) -> None:
        self._hang_up()
        super().stop()

    def _login(self) -> dict[str, str]:
        """The port is our own QEMU's, so its host key is taken on trust, and then forgotten."""
        own = {"IdentityFile": f'"{self._key}"'.replace("%", "%%"), "IdentitiesOnly": "yes"}
        return {"StrictHostKeyChecking": "accept-new", **(own if self._key else {})}


class OwnGuest(Guest):
    def __init__(self, address: str) -> None:
        place, self._given = split_address(address, (*_OPTIONS, *COMPILER_OPTIONS))
        if not USER_NAME.fullmatch(user := self._given.get("user", "root")):
            raise InputError(f"--target: '{user[:80]}' is no user's name")
        super().__init__(address, user)
        self.image = _file("image", place)
        if self.image.suffix.lower() in _COMPRESSED:
            raise InputError(f"--target: {place} is compressed, and QEMU needs it unpacked")
        self.command_line = command_for(self.image, self._given)
        self._key = _file("key", self._given["key"]) if "key" in self._given else None
        self._boot_seconds = seconds_in(self._given, "boot", "15m")
        self._choose_compiler(self._given)

    def _new_machine(self) -> OwnMachine:
        fact = Fact(name="Image", value=self.image.name, command=f"--target {self.address}")
        self.facts = (emulator_fact(self.command_line[0]), fact)
        return OwnMachine(self.image, self.command_line, self._key, self._boot_seconds)

    def _try_to_connect(self) -> str | None:
        cause = super()._try_to_connect()
        if cause and "Permission denied (" in cause:
            raise InputError(
                f"{self.image.name} has booted, but lets {self.destination.rpartition('@')[0]} in "
                "with none of the keys that ssh tried. Give user=NAME and key=FILE, a private key "
                "that the image knows and that needs no passphrase, or add the key to ssh-agent."
            )
        return cause
