"""Tells the two kinds of `qemu://` address apart."""

from compartbench.errors import InputError
from compartbench.targets.qemu.guest import Guest
from compartbench.targets.qemu.own_image import OwnGuest
from compartbench.targets.qemu.stock import ARCHITECTURES, StockGuest


def guest_at(address: str) -> Guest:
    place, _, options = address.lower().partition("://")[2].partition("?")
    for architecture in ARCHITECTURES.values():
        if place.removesuffix("/") in (architecture.name, architecture.port):
            return StockGuest(address, architecture)
    if not place or "emulator=" not in options:
        ours = ", ".join(f"qemu://{name}" for name in ARCHITECTURES)
        raise InputError(
            f"--target {address[:200]}: write {ours} or, for a disk image of your own, "
            "qemu://IMAGE?emulator=PROGRAM"
        )
    return OwnGuest(address)
