"""`learn`, from the command to the profile file."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from compartbench.access.calls import NETWORK
from compartbench.access.model import NEW_NAMES, PATH_KEYS, Access
from compartbench.access.paths import entries, parent, within
from compartbench.access.placing import PRIVATE_FOLDERS
from compartbench.access.profile_file import (
    ProfileFile,
    anchored,
    joined,
    own_comments,
    profile_text,
    read_profile,
)
from compartbench.access.secrets import secret_variables, secrets_in_reach
from compartbench.access.settling import call_numbers
from compartbench.building.builder import Builder
from compartbench.errors import InputError, MeasurementError
from compartbench.learning.deriving import added_to, without_repeats
from compartbench.learning.places import Places
from compartbench.learning.search import FoundAccess, Search
from compartbench.learning.trials import Trials
from compartbench.measure.same_work.remedies import listed
from compartbench.observing.strace import cannot_observe
from compartbench.results.model import in_words
from compartbench.runner.preparing import final_profile
from compartbench.study.model import Study
from compartbench.study.plan import make_plan
from compartbench.targets.base import LocalTarget
from compartbench.targets.opened import open_target
from compartbench.whole_files import write_whole


@dataclass(frozen=True)
class Learned:
    file: ProfileFile
    # What the file held before, if there was one.
    before: ProfileFile | None
    # The stack under which the command did the same work.
    verified_under: str | None
    # Why it is not verified.
    problem: str
    warnings: list[str]


def _neighbours(access: Access, folder: str) -> list[str]:
    named = {path.rstrip("/") for key in PATH_KEYS[:3] for path in getattr(access, key)}
    return [entry.path for entry in entries(folder) if entry.path not in named]


def _reach(access: Access, places: Places) -> Iterator[str]:
    """What is in reach, and a reviewer would not see in the file."""
    files, variables = secrets_in_reach(access.decided(()))
    if files:
        yield f"In reach, and named like secrets: {listed(map(places.as_written, files), 6)}"
    if variables:
        yield f"Passed on, and named like secrets: {listed(variables, 6)}"
    for folder in sorted({parent(path) for path in access.create}):
        others = [places.as_written(path) for path in _neighbours(access, folder)]
        if others or folder in PRIVATE_FOLDERS:
            verb = (
                "read and change" if folder + NEW_NAMES in access.read else "change, but not read,"
            )
            what = "everything" if folder in PRIVATE_FOLDERS else listed(others)
            yield (
                f"It creates files in {places.as_written(folder)}/. Landlock alone thus lets it "
                f"{verb} {what} there. A stack with a mount namespace hides what is there."
            )
    shown = [
        p
        for p in access.look
        if p.endswith("/") or (Path(p).is_file() and not Path(p).is_symlink())
    ]
    if shown := [places.as_written(path) for path in shown if not within(path, ("/usr", "/etc"))]:
        yield (
            f"It only checks on {listed(shown)}. A mount namespace alone can show these only by "
            "making them readable. Landlock keeps them shut."
        )
    for path in (each for each in access.write if each.endswith("/.git/")):
        yield f"It can write {places.as_written(path)}, whose hooks git later runs unconfined."
    if risky := sorted({"io_uring_setup", "ptrace", "bpf", "mount", "unshare"} & set(access.calls)):
        yield f"It uses {', '.join(risky)}, which a seccomp filter would otherwise refuse."


def _problem(found: FoundAccess, left_out: dict[str, str]) -> str:
    if found.works:
        return ""
    if found.verdict:
        return f"under {found.verdict.wall} {in_words(found.verdict.differences)}"
    return found.doubt or "; ".join(f"{name}: {why}" for name, why in left_out.items())


def _as_file(access: Access, study: Study, places: Places) -> ProfileFile:
    table = access.model_dump() | {"command": study.command}
    for key in PATH_KEYS:
        # The project's own come first, since they are what a reviewer looks for.
        paths = map(places.as_written, table[key])
        table[key] = sorted(paths, key=lambda path: (path[0] == "/", path[0] == "~", path))
    return ProfileFile.model_validate(table)


def _save(file: ProfileFile, out: Path) -> None:
    try:
        text = profile_text(file, own_comments(out) if out.exists() else ()).encode()
    except UnicodeEncodeError as error:
        raise MeasurementError(f"a profile cannot hold a name that is not UTF-8: {error}") from None
    write_whole(out, text)


def _check_out(out: Path) -> None:
    if out.exists() and not out.is_file():
        raise InputError(f"--out: {out} is no regular file")
    if not os.access(out.resolve().parent, os.W_OK):
        raise InputError(f"--out: {out.absolute().parent} is no folder that can be written to")


def learn(study: Study, out: Path, say: Callable[[str], None]) -> Learned:
    """The study's one named mechanism verifies. A profile that fails there is still saved."""
    _check_out(out)
    directory, plan, granted = study.directory or "/", make_plan(study), study.access
    before = read_profile(out) if out.exists() and out.stat().st_size else None
    named = [mechanism for mechanism in plan.mechanisms if mechanism.name in plan.named]
    if len(named) != 1:
        raise InputError("learn verifies under one mechanism, or one stack such as A+B")

    def complete(access: Access) -> Access:
        if granted.network:
            access = access.model_copy(update={"ports": [], "calls": [*access.calls, *NETWORK]})
        variables = [*(access.environment or ()), *granted.pass_variables]
        access = joined(granted, access).model_copy(
            update={"environment": list(dict.fromkeys(variables)), "pass_variables": []}
        )
        access = access.model_copy(update={"calls": list(dict.fromkeys(access.calls))})
        return without_repeats(added_to(anchored(before, directory), access) if before else access)

    # The profile may come to grant /tmp, and must not grant the workspace.
    with open_target(LocalTarget(), study.compiler, [directory, "/tmp"]) as target:
        if reason := cannot_observe(target):
            raise MeasurementError(f"cannot learn: {reason}")
        builder, places = Builder(target), Places(directory, study.command)
        final_profile(builder, plan)
        trials = Trials(builder, plan, named[0].layers or named)
        known = call_numbers(target)
        found = Search(trials, places, target.root, study.command, known, complete, say).run()

    file = _as_file(found.access, study, places)
    _save(file, out)
    warnings = list(_reach(found.access, places))
    if secret_variables(
        word.partition("=")[0].lstrip("-").replace("-", "_")
        for word in study.command
        if "=" in word
    ):
        warnings.append("The command line, which the file records, seems to hold a secret.")
    if found.verdict:
        warnings += [f"It was not verified under {n}: {why}" for n, why in trials.left_out.items()]
        warnings += filter(None, [found.doubt])
    wall = found.verdict.wall if found.verdict and found.works else None
    return Learned(file, before, wall, _problem(found, trials.left_out), warnings)
