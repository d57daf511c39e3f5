"""What an address of qemu:// starts, and how it is refused. No guest is booted."""

import shlex

import pytest
from support import processes_naming

from compartbench.errors import InputError, MeasurementError
from compartbench.targets.address import target_at

MORELLO = "qemu://disk.img?emulator=./qemu-system-morello"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Holds an image, a kernel, and emulators that only wait."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("disk.img", "disk.img.xz", "kernel"):
        (tmp_path / name).touch()
    for name in ("morello", "riscv64cheri"):
        emulator(tmp_path / f"qemu-system-{name}", "sleep 600")
    return tmp_path


def emulator(path, script):
    path.write_text(f'#!/bin/sh\n[ "$1" = --version ] && exec echo QEMU 1\n{script}\n')
    path.chmod(0o755)


@pytest.mark.parametrize(
    ("address", "wanted"),
    [
        (
            "qemu://~/disk.img?emulator=~/qemu-system-morello",
            "-machine virt,gic-version=3 -cpu morello|-bios edk2-aarch64-code.fd|virtio-blk-pci",
        ),
        (
            "qemu://disk.img?emulator=./qemu-system-riscv64cheri&kernel=kernel",
            "/kernel -bios bbl-riscv64cheri-virt-fw_jump.bin|virtio-blk-device|virtio-net-device",
        ),
    ],
)
def test_cheribsd_gets_the_board_that_cheribuild_gives_it(folder, address, wanted):
    line = shlex.join(target_at(address).command_line)
    for words in (*wanted.split("|"), "-m 2048", "-snapshot", f"={folder}/disk.img"):
        assert words in line


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        ("qemu://", "write qemu://aarch64, qemu://x86_64"),
        ("qemu://mips", "write qemu://aarch64, qemu://x86_64"),
        ("qemu://disk.img", "emulator=PROGRAM"),
        ("qemu://aarch64?cores=0", "1 to 8 cores"),
        ("qemu://aarch64?memory=2048", "with the unit"),
        ("qemu://aarch64?user=rooot", "root"),
        ("qemu://x86_64?packages=-oDir=/", "no name of a Debian package"),
        ("qemu://x86_64?emulator=qemu-system-morello", "option 'emulator'"),
        (MORELLO.replace("disk", "lost"), "the image lost.img: No such file"),
        (MORELLO.replace("disk.img", "."), "is no file"),
        (MORELLO.replace("img", "img.xz"), "is compressed"),
        (MORELLO.replace("./", ""), "is not installed"),
        (MORELLO.replace("morello", "sparc"), "with a NAME of morello"),
        (MORELLO.replace("morello", "riscv64cheri"), "give kernel=FILE"),
        (f"{MORELLO}&user=-oProxyCommand", "no user's name"),
        (f"{MORELLO}&options='", "No closing quotation"),
        (f"{MORELLO}&key=~nobody-at-all/key", "the key"),
        (f"{MORELLO}&boot=soon", "boot: 'soon'"),
        (f"{MORELLO}&sdk=a&cc=b", "either cc=COMMAND"),
    ],
)
def test_a_bad_address_names_its_cause(address, cause):
    with pytest.raises(InputError, match=cause):
        target_at(address)


def test_an_image_that_starts_no_sshd_is_given_up_and_its_emulator_ended(folder):
    with pytest.raises(
        MeasurementError, match=r"disk\.img did not boot: it was not ready after 0\.3"
    ):
        target_at(f"{MORELLO}&boot=0.3s").connect()
    assert not [line for line in processes_naming(folder) if "qemu-system" in line]


def test_a_panic_is_shown_at_once(folder):
    to_console = 'for word; do case $word in file:*) exec >"${word#file:}";; esac; done'
    emulator(folder / "qemu-system-morello", f"{to_console}; echo 'panic: no root'; sleep 600")
    with pytest.raises(MeasurementError, match="fatal error\n  console: panic: no root"):
        target_at(MORELLO).connect()
