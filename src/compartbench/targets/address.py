"""Turns `--target` into a target."""

from compartbench.errors import InputError, unknown
from compartbench.targets.base import LocalTarget, Target


def target_at(address: str) -> Target:
    if address.lower() == "local":
        return LocalTarget()
    raise InputError(unknown("target", address, ["local"]))
