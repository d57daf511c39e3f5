"""On CheriBSD, a program that nobody rebuilt is likely to be protected already."""

from compartbench.confine.evidence import sights, witness_trial
from compartbench.confine.fitting import WITNESS_TIMEOUT
from compartbench.confine.wall import Wall
from compartbench.results.model import Caution

_PROTECTED = {
    "purecap": "is built for the purecap ABI",
    "benchmark": "is built for the benchmark ABI",
    "static": "is a static purecap program",
    "no 64-bit ELF file": "is no binary, and its interpreter is purecap on most systems",
}


def already_protected(wall: Wall, path: str) -> list[Caution]:
    """For a mechanism that takes the program as it is, and so proves nothing of its ABI."""
    target = wall.installed.target
    if not target.host.has_cheri or wall.mechanism.rebuilds or wall.control:
        return []
    look = witness_trial(wall.unconfined, WITNESS_TIMEOUT, f"cb-program={path}", "cb-see=cheri-abi")
    (result,) = target.workspace.run([look])
    abi = "".join(sights(result.steps[0])).partition(",")[0]
    if abi not in _PROTECTED:
        return []
    message = (
        f"Under {wall.name}, {target.hide_root(path)} {_PROTECTED[abi]}. It then has CHERI's "
        "memory safety, and heap revocation if that is the system's default, so a ratio to it "
        f"leaves their cost out. Give a hybrid build: --binary {wall.name}=PATH."
    )
    return [Caution(code="already-protected", message=message)]
