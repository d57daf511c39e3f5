"""The capabilities that a user requires to be blocked."""

from collections.abc import Iterable, Sequence

from compartbench.errors import InputError, unknown
from compartbench.probes.capabilities import QUESTIONS


def required_capabilities(names: Sequence[str], own: Iterable[str | None] = ()) -> list[str]:
    """`own` are the capabilities that the user's probes declare."""
    known = {*QUESTIONS, *filter(None, own)}
    wanted = list(dict.fromkeys(name.strip().lower() for name in names))
    if strange := [name for name in wanted if name not in known]:
        raise InputError(f"--require: {unknown('capability', strange[0], known)}")
    return wanted
