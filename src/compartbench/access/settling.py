"""Gives an exact profile its layout on a target."""

from dataclasses import replace

from compartbench.access.calls import BY_CHANCE, HARNESS, LIST_NUMBERS, numbers_of, read_numbers
from compartbench.access.layout import Layout
from compartbench.access.model import NEW_NAMES, Profile
from compartbench.access.paths import is_virtual, outermost, parent
from compartbench.access.placing import lay_out
from compartbench.targets.opened import OpenTarget


def _from_afar(profile: Profile) -> Layout:
    """We cannot look at a remote file system, so a folder to create in is writable as a whole."""
    read = [p for p in (*profile.read, *profile.run, *profile.browse) if not p.endswith(NEW_NAMES)]
    write = [*profile.write, *map(parent, profile.create)]
    return Layout(
        read=outermost(path for path in read if not is_virtual(path)),
        write=outermost(path for path in write if not is_virtual(path)),
        rule_read=list(filter(is_virtual, read)),
        rule_write=list(filter(is_virtual, write)),
    )


def call_numbers(target: OpenTarget) -> dict[str, int]:
    script = LIST_NUMBERS.format(compiler=target.compiler)
    return read_numbers(target.workspace.builder.run_scripts([script])[0].stdout)


def _with_calls(target: OpenTarget, profile: Profile, layout: Layout) -> Layout:
    known = call_numbers(target)
    ours = [call for call in (*BY_CHANCE, *HARNESS) if call in known]

    def listed(calls: list[str]) -> str:
        allowed = (call for call in calls if call not in profile.deny_calls)
        return ",".join(map(str, numbers_of([*allowed, "exit_group"], known)))

    return replace(
        layout, calls=listed(profile.calls), harness_calls=listed([*profile.calls, *ours])
    )


def settled(target: OpenTarget, profile: Profile, directory: str) -> Profile:
    if not profile.is_exact:
        return profile
    if target.is_remote:
        profile, layout = profile.model_copy(update={"system_files": True}), _from_afar(profile)
    else:
        system = target.host.system_paths if profile.system_files else []
        layout = lay_out(profile, directory, system)
    if profile.calls and target.host.system == "Linux":
        layout = _with_calls(target, profile, layout)
    return profile.model_copy(update={"layout": layout})
