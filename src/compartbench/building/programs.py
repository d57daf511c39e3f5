"""Builds launchers and workloads. Mechanisms that build alike share their binaries."""

import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from compartbench.building import bindings
from compartbench.building.sources import digest, files_for, on_target
from compartbench.experiments.model import Workload
from compartbench.interfaces.functions import header
from compartbench.mechanisms.template import expand, fill
from compartbench.study.site import Setup, Site
from compartbench.targets.workspace import NATIVE

# Fused multiply-add would change the checksum of floating-point work between architectures.
FLAGS = ("-O2", "-std=gnu11", "-ffp-contract=off")
HARNESS = sorted((NATIVE / "harness").glob("*.c"))
_HASH = 'for f; do [ -f "$f" ] || continue; sha256sum "$f" || sha256 -r "$f"; done'


@dataclass
class Recipe:
    """Shell commands that make `product`, and what must be uploaded for them."""

    product: str
    commands: list[list[str]] = field(default_factory=list)
    sources: list[Path] = field(default_factory=list)
    files: dict[str, bytes] = field(default_factory=dict)

    @property
    def script(self) -> str:
        folder = shlex.quote(self.product.rpartition("/")[0])
        return " && ".join(["umask 022", f"mkdir -p {folder}", *map(shlex.join, self.commands)])


def compiler_of(site: Site, setup: Setup) -> list[str]:
    return expand(setup.mechanism.build.compiler, site.values(setup)) or shlex.split(site.compiler)


def flags_of(site: Site, setup: Setup) -> list[str]:
    return [*FLAGS, *expand(setup.mechanism.build.flags, site.values(setup))]


def _toolchain(site: Site, setup: Setup) -> str:
    build = setup.mechanism.build
    words = [*compiler_of(site, setup), *flags_of(site, setup)]
    words += expand([*build.link, *build.finish], site.values(setup))
    words += [build.bind, *map(on_target, build.sources)]
    return f"bin/{digest([word.replace(site.root, '') for word in words])}"


def program_path(site: Site, setup: Setup, workload: Workload, role: str) -> str:
    """Workloads with the same sources share one program."""
    own = workload.roles[role]
    libraries = [(name, workload.libraries[name].functions) for name in own.libraries]
    sources = [
        *own.sources,
        *(s for name in own.libraries for s in workload.libraries[name].sources),
    ]
    key = digest([on_target(workload.folder / source) for source in sources], own.link, libraries)
    return f"{_toolchain(site, setup)}/{key}/{Path(own.sources[0]).stem}"


def finishing(site: Site, setup: Setup, product: str) -> tuple[str, list[list[str]]]:
    """Where the linker's output goes, and the commands that turn it into `product`."""
    finish = setup.mechanism.build.finish
    linked = f"{product}.linked" if finish else product
    values = site.values(setup, input=linked, output=product)
    return linked, [expand(finish, values)] if finish else []


def _runtime(site: Site, setup: Setup) -> list[Recipe]:
    """The harness and the mechanism's own sources, compiled once for all its programs."""
    recipes = []
    for source in (*HARNESS, *setup.mechanism.build.sources):
        product = f"{_toolchain(site, setup)}/{source.stem}-{digest(on_target(source))}.o"
        options = ["-Isrc/native/harness", "-c", "-o", product, on_target(source)]
        command = [*compiler_of(site, setup), *flags_of(site, setup), *options]
        recipes.append(Recipe(product, [command], [source]))
    return recipes


def _program(site: Site, setup: Setup, workload: Workload, role: str) -> Recipe:
    own, build = workload.roles[role], setup.mechanism.build
    recipe = Recipe(program_path(site, setup, workload, role))
    recipe.sources = [workload.folder / source for source in own.sources]
    inputs = list(map(on_target, recipe.sources))
    folder = recipe.product.rpartition("/")[0]
    compiler, values = compiler_of(site, setup), site.values(setup)
    flags = [*flags_of(site, setup), "-Isrc/native/harness", f"-I{folder}"]
    for name in own.libraries:
        library = workload.libraries[name]
        if library.system:
            # Or the compiler would do the library's work itself.
            flags += [f"-fno-builtin-{function.name}" for function in library.interface]
        sources = [workload.folder / source for source in library.sources]
        paths = [*map(on_target, sources)]
        job = bindings.Job(
            name, library, paths, folder, compiler, flags, values, site, setup, sources
        )
        bound: bindings.Bound = bindings.binding_of(setup).bind(job)
        if bound.problem:
            site.built[recipe.product] = f"cannot be built: {bound.problem}"
        generated = {job.path("lib{}.h"): header(library.interface), **bound.files}
        recipe.files |= {path: text.encode() for path, text in generated.items()}
        recipe.sources += sources
        recipe.commands += bound.commands
        inputs += bound.link
    linked, finish = finishing(site, setup, recipe.product)
    objects = [each.product for each in _runtime(site, setup)]
    link = [*own.link, *expand(build.link, values)]
    recipe.commands += [[*compiler, *flags, "-o", linked, *objects, *inputs, *link], *finish]
    return recipe


def launcher_recipe(site: Site, setup: Setup, uploads: Mapping[str, bytes]) -> Recipe | None:
    """`uploads` holds the controller's own files that the launcher may want beside it."""
    launcher = setup.mechanism.launcher
    if not launcher:
        return None
    values = site.values(setup)
    sources, flags = [*map(on_target, launcher.sources)], expand(launcher.flags, values)
    folder = f"bin/launcher-{digest(sources, [flag.replace(site.root, '') for flag in flags])}"
    recipe = Recipe(f"{folder}/{launcher.sources[0].stem}", sources=list(launcher.sources))
    for name, template in launcher.beside.items():
        origin = fill(template, values)
        if origin in uploads:
            recipe.files[f"{folder}/{name}"] = uploads[origin]
        else:
            recipe.commands.append(["cp", origin, f"{folder}/{name}"])
    nearby = [f"-L{folder}", "-Wl,-rpath,$ORIGIN"] if launcher.beside else []
    options = ["-O2", "-Isrc/native/harness", "-o", recipe.product, *sources, *nearby, *flags]
    recipe.commands.append([*shlex.split(site.compiler), *options])
    return recipe


def hash_binaries(site: Site, patterns: str) -> None:
    """Notes the files that a piece of shell text names."""
    (result,) = site.workspace.run_scripts([f"set -- {patterns}; {_HASH}"])
    for line in result.stdout.splitlines():
        value, _, path = line.partition(" ")
        site.binaries[path.strip().removeprefix(f"{site.root}/")] = value.lstrip("\\")


def make(site: Site, recipes: Iterable[Recipe]) -> None:
    """Makes what is not yet made, in parallel. `site.built` then has each outcome."""
    new = list({r.product: r for r in recipes if r.product not in site.built}.values())
    if not new:
        return
    generated = {path: content for recipe in new for path, content in recipe.files.items()}
    files = files_for(source for recipe in new for source in recipe.sources) | generated
    results = site.workspace.build(files, [recipe.script for recipe in new], len(site.host.cores))
    for recipe, result in zip(new, results, strict=True):
        step = result.failed_step
        site.built[recipe.product] = f"cannot be built: {step.complaint}" if step else None


def hash_what_was_built(site: Site) -> None:
    """Once, after all builds, since each call is a trip to the target."""
    programs = [shlex.quote(product) for product in site.built if not product.endswith(".o")]
    hash_binaries(site, " ".join([*programs, "bin/*/*/*.so"]))


def build_programs(
    site: Site, wanted: Sequence[tuple[Setup, Workload, Iterable[str]]]
) -> list[str | None]:
    """Builds the named roles. Gives, for each request, None or why it failed."""
    needs = []
    for setup, workload, roles in wanted:
        hosts = {role: setup if workload.roles[role].inside else site.unconfined for role in roles}
        runtime = [recipe for host in set(hosts.values()) for recipe in _runtime(site, host)]
        needs.append((runtime, [_program(site, host, workload, r) for r, host in hosts.items()]))
    make(site, (recipe for runtime, _ in needs for recipe in runtime))
    make(site, (recipe for _, programs in needs for recipe in programs))
    return [
        next(filter(None, (site.built[recipe.product] for recipe in (*runtime, *programs))), None)
        for runtime, programs in needs
    ]
