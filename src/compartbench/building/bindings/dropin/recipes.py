"""How the parts of a drop-in wall are compiled and linked."""

from collections.abc import Sequence

from compartbench.building.builder import Recipe
from compartbench.building.installed import Installed
from compartbench.building.sources import digest

NATIVE = "src/native/dropin"
CALLER = ("call", "caller_values", "objects", "grants", "index", "lent_files", "link", "evidence")
HOST = ("host", "host_values", "host_files", "warden")
BOTH_SIDES = ("marshal", "call_state")
_PRIVATE = ("-fPIC", "-fvisibility=hidden", f"-I{NATIVE}")


def object_for(installed: Installed, part: str) -> Recipe:
    """It is shared by all the libraries of a mechanism."""
    compile_ = [*installed.compiler, *installed.flags, *_PRIVATE, "-c", "-o"]
    product = f"bin/dropin-{digest(compile_)}/{part}.o"
    return Recipe(product, [[*compile_, product, f"{NATIVE}/{part}.c"]])


def runtime(installed: Installed, parts: Sequence[str]) -> list[Recipe]:
    return [object_for(installed, part) for part in (*parts, *BOTH_SIDES)]


def _link(installed: Installed, output: str, parts: Sequence[str], source: str) -> list[str]:
    objects = [each.product for each in runtime(installed, parts)]
    # What is generated only moves words, and there is much of it.
    flags = [*installed.flags, "-Og", *_PRIVATE, "-pthread"]
    return [*installed.compiler, *flags, "-o", output, source, *objects]


def host_command(installed: Installed, output: str, source: str, real: Sequence[str]) -> list[str]:
    """`real` is what links the library. Its file functions are found in the host."""
    options = ["-rdynamic", "-Wl,--no-as-needed,--allow-shlib-undefined", *real, "-ldl"]
    return [*_link(installed, output, HOST, source), *options]


def stand_in_command(installed: Installed, output: str, source: str, soname: str) -> list[str]:
    """It is never unloaded, since threads and forks call back into it."""
    options = ["-shared", "-Wl,-z,nodelete", "-Xlinker", f"-soname={soname}"]
    return [*_link(installed, output, CALLER, source), *options]
