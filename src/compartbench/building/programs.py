"""Builds the programs of workloads. Mechanisms that build alike share their binaries."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from compartbench.building import bindings
from compartbench.building.builder import Builder, Recipe
from compartbench.building.installed import Installed
from compartbench.building.sources import CXX_SUFFIXES, digest, folder_on_target, on_target
from compartbench.experiments.model import Workload
from compartbench.interfaces.functions import header
from compartbench.mechanisms.template import expand
from compartbench.targets.workspace import NATIVE

HARNESS = sorted((NATIVE / "harness").glob("*.c"))


def _toolchain(installed: Installed) -> str:
    build = installed.mechanism.build
    words = [*installed.compiler, *installed.flags]
    words += expand([*build.link, *build.finish], installed.values())
    words += [build.bind, *map(on_target, build.sources)]
    return f"bin/{digest([word.replace(installed.target.root, '') for word in words])}"


def _library_sources(workload: Workload, name: str) -> list[Path]:
    library = workload.libraries[name]
    own = [workload.folder / source for source in library.sources]
    return own + library.package.paths if library.package else own


def _product(installed: Installed, workload: Workload, role: str) -> str:
    """Workloads with the same sources share one program."""
    own = workload.roles[role]
    used = {name: workload.libraries[name] for name in own.libraries}
    libraries = [(name, library.functions, *library.flags) for name, library in used.items()]
    sources = [workload.folder / source for source in own.sources]
    for name in own.libraries:
        sources += _library_sources(workload, name)
    key = digest(list(map(on_target, sources)), own.link, libraries)
    return f"{_toolchain(installed)}/{key}/{Path(own.sources[0]).stem}"


def program_path(installed: Installed, workload: Workload, role: str) -> str:
    return f"{installed.target.root}/{_product(installed, workload, role)}"


def finishing(installed: Installed, product: str) -> tuple[str, list[list[str]]]:
    """Where the linker's output goes, and the commands that turn it into `product`."""
    finish = installed.mechanism.build.finish
    if not finish:
        return product, []
    linked = f"{product}.linked"
    return linked, [expand(finish, installed.values(input=linked, output=product))]


def _runtime(installed: Installed) -> list[Recipe]:
    """The harness and the mechanism's own sources, compiled once for all its programs."""
    recipes, folder = [], _toolchain(installed)
    for source in (*HARNESS, *installed.mechanism.build.sources):
        product = f"{folder}/{source.stem}-{digest(on_target(source))}.o"
        options = ["-Isrc/native/harness", "-c", "-o", product, on_target(source)]
        recipes.append(
            Recipe(product, [[*installed.compiler, *installed.flags, *options]], [source])
        )
    return recipes


def _program(builder: Builder, installed: Installed, workload: Workload, role: str) -> Recipe:
    own, product = workload.roles[role], _product(installed, workload, role)
    folder = product.rpartition("/")[0]
    sources = [workload.folder / source for source in own.sources]
    inputs = list(map(on_target, sources))
    flags = [*installed.flags, "-Isrc/native/harness", f"-I{folder}"]
    of_libraries = [path for name in own.libraries for path in _library_sources(workload, name)]
    if any(source.suffix in CXX_SUFFIXES for source in (*sources, *of_libraries)):
        flags = [flag for flag in flags if not flag.startswith("-std=")]
    commands: list[list[str]] = []
    files: dict[str, bytes] = {}
    for name in own.libraries:
        library = workload.libraries[name]
        if library.system:
            # Or the compiler would do the library's work itself.
            flags += [f"-fno-builtin-{function.name}" for function in library.interface]
        flags += library.flags
        if package := library.package:
            flags += [f"-I{folder_on_target(package.folder)}", *package.flags]
        origins = _library_sources(workload, name)
        job = bindings.Job(name, library, origins, folder, flags, installed, builder)
        bound: bindings.Bound = bindings.binding_of(installed.mechanism).bind(job)
        if bound.problem:
            builder.note(product, f"cannot be built: {bound.problem}")
        generated = {job.path("lib{}.h"): header(library.interface), **bound.files}
        files |= {path: text.encode() for path, text in generated.items()}
        sources += origins
        commands += bound.commands
        inputs += bound.link

    linked, finish = finishing(installed, product)
    objects = [each.product for each in _runtime(installed)]
    link = [*own.link, *expand(installed.mechanism.build.link, installed.values())]
    commands += [[*installed.compiler, *flags, "-o", linked, *objects, *inputs, *link], *finish]
    return Recipe(product, commands, sources, files)


def build_programs(
    builder: Builder, wanted: Sequence[tuple[Installed, Workload, Iterable[str]]]
) -> list[str | None]:
    """Builds the named roles. Gives, for each request, None or why it failed."""
    requests = []
    for installed, workload, roles in wanted:
        outside = installed.unconfined
        hosts = {role: installed if workload.roles[role].inside else outside for role in roles}
        runtime = [recipe for host in dict.fromkeys(hosts.values()) for recipe in _runtime(host)]
        programs = [_program(builder, host, workload, role) for role, host in hosts.items()]
        requests.append((runtime, programs))
    builder.make(recipe for runtime, _ in requests for recipe in runtime)
    builder.make(recipe for _, programs in requests for recipe in programs)
    problems = []
    for runtime, programs in requests:
        found = (builder.problem(recipe.product) for recipe in (*runtime, *programs))
        problems.append(next(filter(None, found), None))
    return problems
