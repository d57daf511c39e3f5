"""Builds the walls of `--isolate`: for each library a stand-in and a host, and what loads them."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace

from compartbench.batch import Batch
from compartbench.building.bindings.dropin import recipes, stubs
from compartbench.building.bindings.dropin.tables import Placing, c_text
from compartbench.building.builder import Builder, Recipe
from compartbench.building.installed import Installed
from compartbench.building.sources import digest
from compartbench.errors import InputError
from compartbench.interfaces.description import load_description
from compartbench.interfaces.exports import Exports, read_exports
from compartbench.interfaces.finding import FIND_LIBRARY, MOST_LIBRARY_BYTES
from compartbench.interfaces.values import Description
from compartbench.targets.base import Target


@dataclass(frozen=True)
class Found:
    description: Description
    path: str
    exports: Exports


def find_library(target: Target, description: Description) -> Found:
    script = f"set -- {shlex.quote(description.library)}\n{FIND_LIBRARY}"
    reading = f'echo "$path"; head -c {MOST_LIBRARY_BYTES} "$path"'
    with target.spawn(f"{script}\n{reading}") as process:
        path, _, content = process.communicate()[0].partition(b"\n")
    if not content:
        raise InputError(f"--isolate: {description.library} is not installed on the target")
    return Found(description, path.decode(), read_exports(content, path.decode()))


def _wall(installed: Installed, folder: str, index: int, found: Found) -> list[Recipe]:
    description, exports, root = found.description, found.exports, installed.target.root
    host, stand_in = f"{folder}/{index}/host", f"{folder}/{index}/{description.name}-wall.so"
    placing = Placing(found.path, f"{root}/{host}", index)
    # Under its soname, so that the host gets this very file wherever it lies.
    link = f"{folder}/{index}/real/{exports.soname.rpartition('/')[2]}"
    host_commands = [
        ["mkdir", f"{folder}/{index}/real"],
        ["ln", "-s", found.path, link],
        recipes.host_command(installed, host, f"{host}.c", [link, "-Wl,-rpath,$ORIGIN/real"]),
    ]
    command = recipes.stand_in_command(installed, stand_in, f"{stand_in}.c", exports.soname)
    host_source = stubs.host_source(description, placing, installed.profile.library)
    stand_in_files = {
        f"{stand_in}.c": stubs.stand_in_source(description, placing, exports).encode(),
        f"{stand_in}.map": stubs.version_script(exports).encode(),
    }
    return [
        Recipe(host, host_commands, files={f"{host}.c": host_source.encode()}),
        Recipe(
            stand_in, [[*command, f"-Wl,--version-script={stand_in}.map"]], files=stand_in_files
        ),
    ]


def _loaders(
    installed: Installed, folder: str, stand_ins: Sequence[tuple[str, str]]
) -> list[Recipe]:
    root, native = installed.target.root, recipes.NATIVE
    pairs = "".join(f"{c_text(name)}, {c_text(f'{root}/{path}')}, " for name, path in stand_ins)
    table = f"const char *const wall_redirections[] = {{{pairs}0}};\n"
    shared = ["-shared", "-fPIC"]
    bare = [*shared, "-nostdlib", "-ffreestanding", "-fno-stack-protector"]
    inputs = {
        "redirect.so": [*bare, f"{native}/redirect.c", f"{folder}/redirect.so.c"],
        "sentry.so": [*shared, f"{native}/sentry.c", "-ldl"],
        "read_tally": [f"{native}/read_tally.c"],
    }
    compile_ = [*shlex.split(installed.target.compiler), "-O1", "-o"]
    files = {f"{folder}/redirect.so.c": table.encode()}
    return [
        Recipe(f"{folder}/{name}", [[*compile_, f"{folder}/{name}", *words]], files=files)
        for name, words in inputs.items()
    ]


def _build(builder: Builder, installed: Installed, found: Sequence[Found]) -> Batch[Installed, str]:
    folder = f"bin/walls-{digest(installed.name)}"
    walls = [_wall(installed, folder, index, each) for index, each in enumerate(found)]
    stand_ins = [(f.exports.soname, wall[1].product) for f, wall in zip(found, walls, strict=True)]
    first = recipes.runtime(installed, [*recipes.CALLER, *recipes.HOST])
    first += _loaders(installed, folder, stand_ins)
    for stage in (first, [recipe for wall in walls for recipe in wall]):
        builder.make(stage)
        if problem := next(filter(None, (builder.problem(r.product) for r in stage)), None):
            return Batch(skipped={installed.name: f"its wall {problem}"})
    builder.hash_files(shlex.join(each.path for each in found))
    names = ", ".join(each.exports.soname for each in found)
    note = (
        f"Only {names} is behind this wall. It cannot stop a library that returns wrong data, "
        "or one that keeps what it was given."
    )
    built = installed.knowing({"walls": f"{installed.target.root}/{folder}"})
    return Batch([replace(built, notes=[*built.notes, note])])


def build_walls(builder: Builder, candidates: Sequence[Installed]) -> Batch[Installed, str]:
    """Mechanisms that isolate nothing pass through."""
    references = {name for each in candidates for name in each.mechanism.isolates}
    target = builder.target.workspace.target
    found = {name: find_library(target, load_description(name)) for name in references}
    batch: Batch[Installed, str] = Batch()
    for each in candidates:
        own = [found[name] for name in each.mechanism.isolates]
        batch += _build(builder, each, own) if own else Batch([each])
    return batch
