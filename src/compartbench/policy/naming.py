"""Library names on a CheriBSD target, which silently ignores a name that it does not know."""

import re
import shlex
import subprocess
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path

from compartbench.errors import InputError
from compartbench.policy.builtin import FREEBSD_STEMS, built_in_home, stem
from compartbench.policy.families import is_program
from compartbench.policy.grammar import Compartment, Policy, is_writable
from compartbench.policy.proposal import listing
from compartbench.targets.address import target_at
from compartbench.targets.base import LocalTarget

# The last two hold packages for the benchmark ABI, and purecap ones on a hybrid system.
_FOLDERS = ("lib", "usr/lib", "usr/local/lib", "usr/local64cb/lib", "usr/local64c/lib")
_SONAME = re.compile(r"SONAME.*\[(.+)\]")


def _stems_for(library: str) -> list[str]:
    return [stem(library), *FREEBSD_STEMS.get(stem(library), ())]


def sonames_on(target: str, libraries: Iterable[str]) -> set[str]:
    """What a target, or a sysroot on this machine, calls these libraries."""
    is_sysroot = "://" not in target and Path(target).is_dir()
    root = shlex.quote(str(Path(target).resolve())) if is_sysroot else ""
    stems = sorted({"libc", *(each for name in libraries for each in _stems_for(name))})
    script = (
        "command -v readelf >/dev/null || { echo 'readelf is not installed' >&2; exit 1; }; "
        f"for folder in {' '.join(_FOLDERS)}; do for stem in {shlex.join(stems)}; do "
        f'for file in {root}/$folder/"$stem".so* {root}/$folder/*/"$stem".so*; do '
        '[ -f "$file" ] && LC_ALL=C readelf -d "$file" 2>/dev/null | grep SONAME; '
        "done; done; done; true"
    )
    with LocalTarget() if is_sysroot else target_at(target) as opened:
        command = opened.command(script)
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace"
        )
    names = set(filter(is_writable, _SONAME.findall(done.stdout)))
    if not names:
        cause = done.stderr.strip() or f"there are none in /{', /'.join(_FOLDERS)}"
        raise InputError(f"--target: cannot list the libraries of {target}: {cause}")
    return names


def rename(
    policy: Policy, traced: Iterable[str], known: Collection[str]
) -> tuple[Policy, list[str]]:
    """The policy in the target's names, and what the user should know about the change."""
    by_stem, claims = defaultdict(list), defaultdict(set)
    for name in sorted(known):
        by_stem[stem(name)].append(name)

    def counterparts(library: str) -> list[str]:
        if is_program(library) or library in known:
            return [library]
        return [name for each in _stems_for(library) for name in by_stem[each]]

    homes = {library: each for each in policy.compartments for library in each.libraries}
    for library in traced:
        for name in counterparts(library):
            claims[name].add(homes.get(library, library))
    compartments, absent, notes = [], [], []
    disputed: set[str] = set()
    for compartment in policy.compartments:
        names: dict[str, None] = {}
        for library in compartment.libraries:
            found = counterparts(library)
            if not found:
                absent.append(library)
            disputed.update(name for name in found if len(claims[name]) > 1)
            names |= dict.fromkeys(name for name in found if name not in disputed)
            if found and found != [library]:
                notes.append(f"{library} is {' and '.join(found)} on the target.")
        if names:
            compartments.append(Compartment(compartment.name, list(names)))
    if absent:
        notes.append(f"Warning: not on the target, and so left out: {listing(absent, 8)}.")
    if disputed:
        notes.append(
            "Warning: left out, because each stands for libraries of different compartments: "
            f"{listing(sorted(disputed), 8)}."
        )
    return replace(policy, compartments=compartments), notes


def doubts_about(
    policy: Policy, traced: Collection[str], known: Collection[str] | None
) -> list[str]:
    """Mistakes in a hand-written policy that CheriBSD would pass over in silence."""
    doubts, seen, titles = [], set(), set()
    by_stem = {stem(name): name for name in traced}
    on_target = {stem(name): name for name in sorted(known or ())}
    symbols = [symbol for rule in policy.callers for symbol in rule.symbols]
    symbols += [symbol for rule in policy.exports for symbol in rule.symbols]
    doubts += [f"{name!r} includes white space." for name in symbols if name.split() != [name]]
    if any(rule.keyword == "import" for rule in policy.callers):
        doubts.append("CheriBSD reads 'import' lists, but does not enforce them.")
    for compartment in policy.compartments:
        if compartment.name in titles or built_in_home(compartment.name) == compartment.name:
            doubts.append(f"{compartment.name!r} exists already: this makes a second compartment.")
        titles.add(compartment.name)
        for name in compartment.libraries:
            if name != name.strip():
                doubts.append(f"{name!r} includes white space, so it matches no library.")
            elif home := built_in_home(name):
                doubts.append(f"{name!r} stays in the built-in {home}.")
            elif name in seen:
                doubts.append(f"{name!r} is listed twice; the first compartment gets it.")
            elif known is not None and name not in known and not is_program(name):
                hint = f" It has {on_target[stem(name)]}." if stem(name) in on_target else ""
                doubts.append(f"{name!r} is not on the target.{hint}")
            elif stem(name) not in by_stem:
                doubts.append(f"{name!r} is not in the trace. If it is misspelt, it is ignored.")
            elif name not in traced:
                doubts.append(f"{name!r} is scored as {by_stem[stem(name)]}.")
            seen.add(name)
    return doubts
