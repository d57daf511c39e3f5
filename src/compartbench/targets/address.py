"""Turns `--target` into a target."""

from collections.abc import Callable

from compartbench.errors import InputError, unknown
from compartbench.targets.base import LocalTarget, Target
from compartbench.targets.slurm import SlurmTarget
from compartbench.targets.ssh import SshTarget


def _optee_guest(address: str) -> Target:
    from compartbench.targets.optee.target import OpteeGuest

    return OpteeGuest(address)


def _qemu_guest(address: str) -> Target:
    from compartbench.targets.qemu.address import guest_at

    return guest_at(address)


# By the address as the manual spells it. Its scheme is what comes before `://`.
_SCHEMES: dict[str, Callable[[str], Target]] = {
    "local": LocalTarget.at,
    "ssh://HOST": SshTarget.at,
    "slurm://PARTITION": SlurmTarget,
    "qemu://ARCHITECTURE": _qemu_guest,
    "optee-qemu": _optee_guest,
}


def _scheme(address: str) -> str:
    return address.partition("?")[0].partition("://")[0].lower()


def target_at(address: str) -> Target:
    for spelling, make in _SCHEMES.items():
        if _scheme(spelling) == _scheme(address):
            return make(address)
    raise InputError(unknown("target", address, _SCHEMES))
