"""What a mechanism's file says about being a layer of a stack, such as bubblewrap+seccomp."""

from pathlib import Path

from compartbench.definitions import Definition, OneOrMore
from compartbench.errors import InputError
from compartbench.mechanisms.proof import Sight

MOST_LAYERS = 6
# Every layer with a launch prefix needs this of the layers around it.
LAUNCHERS = "launchers"


class Stacking(Definition):
    # What its launcher must be able to do.
    needs: OneOrMore[str] = []
    # What a layer inside it cannot do, and why.
    denies: dict[str, str] = {}
    # Replaces the sights of its proof where a layer around it would hide them.
    see: list[Sight] = []


def layer_names(reference: str, base: Path = Path()) -> list[str]:
    """Outermost first. A plus sign in the path of a file that exists is a part of the path."""
    parts, names = reference.split("+", 64), list[str]()
    while parts:
        counts = range(len(parts), 1, -1)
        count = next((n for n in counts if _is_file(base / "+".join(parts[:n]))), 1)
        names.append("+".join(parts[:count]))
        del parts[:count]
    if len(names) == 1:
        return names
    if not all(name.strip() for name in names):
        raise InputError(f"'{reference[:80]}': a stack needs a mechanism on each side of a +")
    if len(names) > MOST_LAYERS:
        raise InputError(f"'{reference[:80]}': a stack has at most {MOST_LAYERS} layers")
    return [name.strip() for name in names]


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except (OSError, ValueError):
        return False
