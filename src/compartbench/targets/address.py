"""Turns `--target` into a target."""

from compartbench.errors import InputError, unknown
from compartbench.targets.base import LocalTarget, Target
from compartbench.targets.slurm import SlurmTarget
from compartbench.targets.ssh import SshTarget


def target_at(address: str) -> Target:
    scheme = address.partition("://")[0].lower()
    if address.lower() == "local":
        return LocalTarget()
    if scheme == "ssh":
        return SshTarget.at(address)
    if address.partition("?")[0].lower() == "optee-qemu":
        from compartbench.targets.optee.target import OpteeGuest

        return OpteeGuest(address)
    if scheme == "slurm":
        return SlurmTarget(address)
    raise InputError(
        unknown("target", address, ["local", "ssh://HOST", "slurm://PARTITION", "optee-qemu"])
    )
