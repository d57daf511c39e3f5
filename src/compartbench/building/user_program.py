"""A user's own program, and its forms that are built for one mechanism."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field

from compartbench.access.grants import program_paths
from compartbench.access.model import Profile
from compartbench.access.ordinary import loader_paths, ordinary_paths
from compartbench.access.paths import with_interpreters
from compartbench.building.builder import Builder, Recipe
from compartbench.building.installed import Installed
from compartbench.building.programs import finishing
from compartbench.building.sources import digest, on_target
from compartbench.errors import InputError
from compartbench.mechanisms.model import MECHANISMS, Mechanism, load_mechanism
from compartbench.mechanisms.template import expand
from compartbench.study.model import Study
from compartbench.targets.opened import OpenTarget
from compartbench.targets.tools import is_present, locate

_WAS_WRITTEN = '[ -f "$0" ] || { echo "nothing was written to \\$OUT"; exit 1; }'


@dataclass(frozen=True)
class UserProgram:
    name: str
    # On the target.
    directory: str
    # By mechanism: a binary that was built for it, or a command that builds one.
    binaries: Mapping[str, str] = field(default_factory=dict)
    builds: Mapping[str, str] = field(default_factory=dict)

    def form_for(self, mechanism: Mechanism) -> str | None:
        """The key of its binary or build. A stack takes a layer's, if it has none of its own."""
        names = (each.name for each in (mechanism, *reversed(mechanism.layers)))
        own = next((name for name in names if name in self.binaries or name in self.builds), None)
        return own or next((name for name in self.builds if _lends(name, mechanism)), None)


def _lends(name: str, mechanism: Mechanism) -> bool:
    """What a defence is compared with is built by its command, where the file shows the result."""
    layers, named = mechanism.layers or [mechanism], name.split("+")
    parents = [load_mechanism(each).parent for each in named if each in MECHANISMS.built_in()]
    return all(each.proof.binary_check and each.name in (*named, *parents) for each in layers)


def user_program(target: OpenTarget, study: Study) -> UserProgram:
    if not study.command:
        raise InputError("give the command after --, as in: compartbench run -- gzip -c FILE")
    directory = target.working_directory(study.directory)
    return UserProgram(study.command[0], directory, study.binary, study.build)


def _files_of(target: OpenTarget, program: UserProgram) -> list[str]:
    """The name in the command need not be a file, if each mechanism has a form of its own."""
    has_forms = program.builds or program.binaries
    is_absent = has_forms and not is_present(target.workspace, program.directory, program.name)
    return [*([] if is_absent else [program.name]), *program.binaries.values()]


def command_paths(target: OpenTarget, study: Study) -> list[str]:
    """What the user's command must be allowed to read."""
    program = user_program(target, study)
    if not study.access.working_folder:
        return []
    paths = [program.directory]
    for name in _files_of(target, program):
        paths += program_paths(target, program.directory, name)
    if study.input and not target.is_remote:
        # For a program that opens /dev/stdin anew.
        paths.append(study.input)
    ordinary = ordinary_paths(target) if study.access.system_files else []
    return [*paths, *loader_paths(target), *ordinary]


def with_own_program(target: OpenTarget, study: Study, profile: Profile) -> Profile:
    """The program that was named may always start, also under another command's profile."""
    if not study.command or not profile.is_exact:
        return profile
    program = user_program(target, study)
    names = _files_of(target, program)
    paths = [locate(target.workspace, program.directory, name)[0] for name in names]
    key = "run" if profile.run else "read"
    given = getattr(profile, key)
    if not target.is_remote and not profile.run:
        paths = with_interpreters(paths)
    return profile.model_copy(update={key: list(dict.fromkeys([*given, *paths]))})


def _link_words(installed: Installed) -> list[str]:
    """The mechanism's own sources are compiled as the program is linked, so they need its flags."""
    build = installed.mechanism.build
    sources = [f"{installed.target.root}/{on_target(source)}" for source in build.sources]
    return [
        *(installed.flags if sources else ()),
        *sources,
        *expand(build.link, installed.values()),
    ]


def build_variables(installed: Installed) -> dict[str, str]:
    """What tells a build script how to build for a mechanism."""
    variables = {
        "CC": " ".join(installed.compiler),
        "CFLAGS": " ".join(installed.flags),
        "CXXFLAGS": " ".join(flag for flag in installed.flags if not flag.startswith("-std=")),
        "LDFLAGS": " ".join(_link_words(installed)),
    }
    if folder := installed.packages:
        variables["PKG_CONFIG_PATH"] = f"{folder}/libdata/pkgconfig:{folder}/lib/pkgconfig"
    return variables


def _build_command(installed: Installed, directory: str, script: str, output: str) -> list[str]:
    variables = build_variables(installed) | {"OUT": f"{installed.target.root}/{output}"}
    assignments = [f"{name}={text}" for name, text in variables.items()]
    return ["env", *assignments, "sh", "-c", f"cd {shlex.quote(directory)} && {script}"]


def binary_for(builder: Builder, installed: Installed, program: UserProgram) -> str:
    """The path of the file to run under a mechanism."""
    form = program.form_for(installed.mechanism) or installed.name
    script, binary = program.builds.get(form), program.binaries.get(form)
    path = None
    if binary or not script:
        path = locate(builder.target.workspace, program.directory, binary or program.name)[0]
    if script or installed.mechanism.build.finish:
        product = f"bin/user-{digest(installed.name, script, path)}/program"
        linked, finish = finishing(installed, product)
        first = ["cp", str(path), linked]
        if script:
            first = _build_command(installed, program.directory, script, linked)
        commands = [first, ["sh", "-c", _WAS_WRITTEN, linked], *finish]
        builder.make([Recipe(product, commands, installed.mechanism.build.sources)])
        if problem := builder.problem(product):
            raise InputError(f"the program for {installed.name} {problem}")
        path = f"{builder.target.root}/{product}"
    builder.hash_files(shlex.quote(str(path)))
    return str(path)
