"""Takes the names of people and machines out of text."""

import re
from collections.abc import Callable
from pathlib import Path

from compartbench.targets.opened import OpenTarget

# They name the machine, or one of its storage pools.
PRIVATE_FACTS = ("Host name", "Disk")
# These tell nothing, and are ordinary words in what programs print.
_COMMON = {"", "/", "root", "morello", "cheribsd", "freebsd", "linux"}


def anonymous(text: str, names: dict[str, str]) -> str:
    """`names` has what to write in place of each."""
    for name in sorted(names, key=len, reverse=True):
        if name.lower() not in _COMMON:
            text = re.sub(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", names[name], text)
    # As in a kernel's version: who built it, on which machine, and in which folder.
    text = re.sub(r"[\w.+-]+@[\w.-]+(:/\S*)?", "USER@HOST", text)
    return re.sub(r"(/usr)?/(home|Users)/[^\s/:]+", "HOME", text)


def anonymiser(target: OpenTarget) -> Callable[[str], str]:
    (user,) = target.workspace.run_scripts(["id -un"])
    host = target.host
    names = {
        user.stdout.strip(): "USER",
        Path.home().name: "USER",
        host.node: "HOST",
        host.node.partition(".")[0]: "HOST",
        str(Path.home()): "HOME",
        host.environment.get("HOME", ""): "HOME",
        target.root: "WORKSPACE",
        target.workspace.builder.root: "WORKSPACE",
    }
    return lambda text: anonymous(text, names)
