"""Boots the guest, and makes sure that QEMU ends when we do."""

import re
import shutil
import socket
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from compartbench.errors import MeasurementError
from compartbench.targets.optee.image import Image, pack
from compartbench.targets.optee.tools import QEMU, run

BOOT_SECONDS = 300
_FATAL = re.compile(r"Kernel panic|PANIC|^ERROR: +(?!QEMU System)|^=> ", re.MULTILINE)
# Not the addresses of a stack trace, which would push the cause out of sight.
_SECURE_ERROR = re.compile(r"^E/TC:\S+ \S* +(?!0x|Call stack)\S.*", re.MULTILINE)
# This shell outlives a killed controller: the end of its input is its signal to stop QEMU.
# A background job gets no standard input, so the job that waits for that end reads a copy.
_KEEPER = """
trap '' HUP INT
exec 3<&0
"$@" 3<&- >qemu.log 2>&1 &
qemu=$!
{ read -r _ <&3; kill -KILL $qemu; } 2>/dev/null &
watcher=$!
wait $qemu
echo $? >ended
kill $watcher 2>/dev/null
read -r _
folder=$PWD; cd /; rm -rf "$folder"
"""


@dataclass(frozen=True)
class Hardware:
    cores: int = 1
    # One instruction is one nanosecond of the guest's time, whatever else the host is doing.
    icount: bool = False


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


class Machine:
    def __init__(self, image: Image, hardware: Hardware) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="compartbench-guest-"))
        self.port = _free_port()
        self._keeper: subprocess.Popen[bytes] | None = None
        try:
            self._write_initial_files(image)
            self._keeper = subprocess.Popen(
                ["/bin/sh", "-c", _KEEPER, "sh", *self._command(image, hardware)],
                cwd=self.folder,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
            self._await_boot()
        except BaseException:
            self.stop()
            raise

    def _write_initial_files(self, image: Image) -> None:
        """Each boot gets new keys, in a second archive that the kernel unpacks over the first."""
        added = self.folder / "added"
        (added / "keys").mkdir(parents=True)
        for key in ("user", "added/keys/host"):
            run("make a key", ["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", key], self.folder)
        shutil.copy(self.folder / "user.pub", added / "keys")
        (self.folder / "known_hosts").write_text(f"guest {(added / 'keys/host.pub').read_text()}")
        shutil.copyfile(Path(__file__).with_name("init.sh"), added / "init")
        (added / "init").chmod(0o755)
        pack(added, self.folder / "added.cpio")
        shutil.copyfile(image.folder / "root.cpio", self.folder / "initrd")
        with (self.folder / "initrd").open("ab") as initrd:
            initrd.write((self.folder / "added.cpio").read_bytes())

    def _command(self, image: Image, hardware: Hardware) -> list[str]:
        return [
            *(QEMU, "-machine", "virt,secure=on,gic-version=3", "-cpu", "cortex-a57"),
            *("-smp", str(hardware.cores), "-m", "1024", "-nodefaults", "-no-reboot"),
            # A fixed seed gives every boot one layout of memory, and so one count of instructions.
            *(("-icount", "shift=0", "-seed", "1") if hardware.icount else ()),
            *("-display", "none", "-serial", "file:normal.log", "-serial", "file:secure.log"),
            *("-bios", str(image.folder / "firmware.bin"), "-kernel", str(image.folder / "kernel")),
            *("-initrd", "initrd", "-append", "console=ttyAMA0 quiet panic=-1"),
            *("-netdev", f"user,id=net,restrict=on,hostfwd=tcp:127.0.0.1:{self.port}-:22"),
            *("-device", "virtio-net-pci,netdev=net,romfile="),
        ]

    @property
    def ssh_options(self) -> list[str]:
        options = {
            "IdentityFile": f'"{self.folder}/user"',
            "UserKnownHostsFile": f'"{self.folder}/known_hosts"',
            "HostKeyAlias": "guest",
            "StrictHostKeyChecking": "yes",
            "IdentitiesOnly": "yes",
            "BatchMode": "yes",
            # The default exchange takes seconds on an emulated processor.
            "KexAlgorithms": "curve25519-sha256",
            "Port": str(self.port),
        }
        return ["-F", "none", *(f"-o{name}={value}" for name, value in options.items())]

    def _log(self, name: str) -> str:
        path = self.folder / name
        return path.read_text(errors="replace") if path.exists() else ""

    @property
    def has_ended(self) -> bool:
        return bool(self._log("ended"))

    def last_words(self) -> str:
        console = self._log("normal.log")
        # What follows a panic is a stack trace, and the cause stands before it.
        if fatal := _FATAL.search(console):
            console = console[: fatal.end()] + console[fatal.end() :].partition("\n")[0]
        logs = {"QEMU": self._log("qemu.log"), "console": console}
        logs["secure console"] = "\n".join(_SECURE_ERROR.findall(self._log("secure.log")))
        return "".join(
            f"\n  {name}: {line.strip()}"
            for name, text in logs.items()
            for line in text.strip().splitlines()[-4:]
            if line.strip()
        )

    def _await_boot(self) -> None:
        deadline = time.monotonic() + BOOT_SECONDS
        while "@cb ready" not in (console := self._log("normal.log")):
            if self.has_ended:
                cause = f"QEMU ended with status {self._log('ended').strip()}"
            elif _FATAL.search(console):
                cause = "it reported a fatal error"
            elif time.monotonic() > deadline:
                cause = f"it was not ready after {BOOT_SECONDS} s"
            else:
                time.sleep(0.05)
                continue
            raise MeasurementError(f"the OP-TEE guest did not boot: {cause}{self.last_words()}")

    def stop(self) -> None:
        """The guest has no disk, so it has nothing to save."""
        if self._keeper:
            self._keeper.communicate()
        shutil.rmtree(self.folder, ignore_errors=True)
