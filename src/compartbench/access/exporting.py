"""Writes a profile in another tool's format, and says what that format cannot hold."""

import os
import platform
import shutil
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from compartbench.access.calls import LIST_NUMBERS, numbers_of, read_numbers
from compartbench.access.layout import Layout
from compartbench.access.model import NEW_NAMES, Profile
from compartbench.access.mounts import folders_of_real_links
from compartbench.access.outputs import outputs_in_place
from compartbench.access.placing import lay_out
from compartbench.access.profile_file import absolute, anchored, read_profile
from compartbench.access.secrets import secret_variables
from compartbench.errors import InputError
from compartbench.plugins import module_in
from compartbench.targets.host import SYSTEM_PATHS


@dataclass(frozen=True)
class Exported:
    text: str
    # What the profile says and the format does not, or says otherwise.
    lost: Sequence[str]
    is_program: bool = False
    # What its consumer calls it, where that is fixed.
    name_in_folder: str = ""


def few(names: Sequence[object], most: int = 4) -> str:
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(map(str, names[:most])) + rest


@dataclass(frozen=True)
class Request:
    profile: Profile
    # Where the command starts, and what relative paths were joined to.
    directory: str
    given_command: Sequence[str]

    @property
    def command(self) -> list[str]:
        """With the program's absolute path."""
        if not self.given_command:
            raise InputError(
                "this format holds the command, and the profile has none: add it after --"
            )
        name, *arguments = self.given_command
        if not (path := shutil.which(name)):
            raise InputError(f"{name}: no such program. Export in the folder where it runs.")
        return [absolute(path, self.directory), *arguments]

    @cached_property
    def system_paths(self) -> list[str]:
        return list(filter(os.path.exists, SYSTEM_PATHS)) if self.profile.system_files else []

    @cached_property
    def layout(self) -> Layout:
        with outputs_in_place(self.profile):
            return lay_out(self.profile, self.directory, self.system_paths)

    @property
    def readable(self) -> list[str]:
        return [*self.system_paths, *self.layout.read]

    @cached_property
    def known_calls(self) -> Mapping[str, int]:
        script = LIST_NUMBERS.format(compiler=os.environ.get("CC") or "cc")
        return read_numbers(
            subprocess.run(script, shell=True, capture_output=True, text=True).stdout
        )

    def allowed_calls(self, starter_needs: str) -> tuple[list[str], list[str]]:
        """The profile's, and those that whatever starts the command needs beside them."""
        numbers_of([*self.profile.calls, *self.profile.deny_calls], self.known_calls)
        own = sorted(set(self.profile.calls) - set(self.profile.deny_calls))
        more = {call for call in starter_needs.split() if call in self.known_calls}
        return own, sorted(more - set(own))

    @cached_property
    def _variables(self) -> list[str]:
        names = self.profile.environment
        return [
            n for n in (("PATH", "HOME", "LANG") if names is None else names) if n in os.environ
        ]

    @property
    def environment(self) -> dict[str, str]:
        """For a format that stores values. Those of secrets stay out of it."""
        secrets = secret_variables(self._variables)
        return {name: os.environ[name] for name in self._variables if name not in secrets}

    def lost_in_any_namespace(self) -> Iterator[str]:
        profile = self.profile
        if profile.network and profile.ports:
            yield f"ports: the whole network is open, not only TCP ports {few(profile.ports)}"
        if profile.run or not profile.programs:
            yield "programs, run: any program that can be read can be started"
        if shown := [p for p in self.layout.shown_files if {p, f"{p}/"} & set(profile.look)]:
            yield f"look: a mount cannot show a file and keep it shut, so it can read {few(shown)}"
        if shared := self.layout.shared_folders:
            yield f"create: it can make any new name in {few(shared)}"
        if not profile.calls:
            yield "calls: the profile has no allow list, so few or no calls are refused"
        yield "TMPDIR is a private /tmp, which may lie in memory, and not a folder on the disk"

    def lost_in_a_fixed_file(self) -> Iterator[str]:
        yield f"relative paths: they are fixed to {self.directory}"
        yield "environment: the variables have the values that they had at the export"
        if secrets := secret_variables(self._variables):
            yield f"environment: you must supply what looks like a secret: {few(secrets)}"
        if self.layout.links:
            yield "links: what each leads to is mounted in its place, so readlink fails on it"
        if folders := folders_of_real_links(self.layout):
            yield f"links: a program needs its own, so all of {few(folders)} is readable"
        if shared := self.layout.shared_folders:
            yield f"create: what is put into {few(shared)} after this export is not hidden"
        if outputs := [path for path in self.layout.write if not Path(path).exists()]:
            yield f"write: these must exist before each start, and do not now: {few(outputs)}"
        elif self.layout.write:
            yield f"write: these must exist before each start: {few(self.layout.write)}"


def export(file: Path, format: str, command: Sequence[str] = ()) -> Exported:
    module = module_in("compartbench.access.formats", format.lower(), "format")
    if platform.system() != "Linux":
        raise InputError("export works on Linux, where it can look at the profile's files")
    read, directory = read_profile(file), str(Path.cwd())
    profile = anchored(read, directory).decided({"programs"})
    if profile.working_folder:
        profile = profile.model_copy(update={"read": [*profile.read, directory]})
    wanted = [path for path in read.read if not path.endswith(NEW_NAMES) and path[0] not in "/~"]
    if wanted and not read.create and not any(map(os.path.lexists, wanted)):
        raise InputError(
            f"{file}: {wanted[0]} is not here. Export in the folder where the command starts."
        )
    if command and (path := shutil.which(command[0])):
        key = "run" if profile.run else "read"
        more = [*getattr(profile, key), absolute(path, directory)]
        profile = profile.model_copy(update={key: more})
    exported: Exported = module.render(Request(profile, directory, command or read.command))
    return exported
