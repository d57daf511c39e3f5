"""What one stored profile allows that another did not."""

from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from typing import Any

from compartbench.access.model import PATH_KEYS, Profile
from compartbench.access.ordinary import ORDINARY_PATHS
from compartbench.access.paths import parent, within
from compartbench.definitions import validate

# The keys whose paths allow all that a path of this key would.
_COVERED_BY = {
    "read": ("read", "write", "run"),
    "write": ("write",),
    "create": ("create", "write"),
    "browse": ("browse", "read", "write"),
    "look": ("look", "browse", "read", "write"),
}
_VERBS = {"browse": "list", "look": "check on"}


def _profile(stored: Mapping[str, Any]) -> Profile:
    table = {key: value for key, value in stored.items() if key in Profile.model_fields}
    return validate(Profile, table, "the stored access profile")


def _moved(old: Profile, source: str, to: str) -> Profile:
    """As if its project lay where the other run's does. The two may share their last names."""
    while source != to and source.rpartition("/")[2] == to.rpartition("/")[2]:
        source, to = parent(source), parent(to)

    def move(path: str) -> str:
        is_inside = "/" not in (source, to) and within(path.rstrip("/"), [source])
        return to + path.removeprefix(source) if is_inside else path

    changes = {key: [*getattr(old, key), *map(move, getattr(old, key))] for key in PATH_KEYS}
    return old.model_copy(update=changes)


def _paths(old: Profile, new: Profile, system: list[str]) -> Iterator[tuple[str, list[str]]]:
    for key, covering in _COVERED_BY.items():
        # These two name one folder, and not what is in it.
        exact = {p for each in covering for p in getattr(old, each)}
        trees = {
            p for each in covering if each not in ("look", "browse") for p in getattr(old, each)
        }
        trees |= {path for path in old.look if path.endswith("/") and key in _VERBS}
        trees = {path.rstrip("/") or "/" for path in trees}
        is_reading = key not in ("write", "create")
        trees |= set(system) if is_reading and old.system_files else set()
        more = [
            p
            for p in getattr(new, key)
            if p not in exact and not within(p.rstrip("/") or "/", trees)
        ]
        if is_reading and old.working_folder:
            # A command with no profile file gets these unasked, as far as the machine has them.
            more = [p for p in more if not any(fnmatchcase(p, each) for each in ORDINARY_PATHS)]
        yield _VERBS.get(key, key), more


def _limit(what: str, before: list[Any] | None, after: list[Any] | None) -> Iterator[str]:
    """None is no limit."""
    if before is not None and after is None:
        yield f"{what} is no longer limited"
    elif before is not None and (more := [str(x) for x in after or () if x not in before]):
        yield f"{what} now also has {', '.join(more)}"


def growth(
    before: Mapping[str, Any], after: Mapping[str, Any], folders: tuple[str, str]
) -> Iterator[str]:
    """`folders` are those in which the two commands started, or empty."""
    old, new = _profile(before), _profile(after)
    if all(folders):
        old = _moved(old, *folders)
    for verb, paths in _paths(old, new, before.get("system", [])):
        if paths:
            yield f"it may also {verb} {', '.join(paths)}"
    for key, news in (
        ("network", "the network is open"),
        ("programs", "it may start programs"),
        ("system_files", "it may read all of the system's files"),
    ):
        if getattr(new, key) and not getattr(old, key):
            yield news
    if old.network and new.network:
        yield from _limit("the list of ports", old.ports or None, new.ports or None)
    yield from _limit("the list of programs", old.run or None, new.run or None)
    yield from _limit("the list of system calls", old.calls or None, new.calls or None)
    yield from _limit("the list of variables", old.environment, new.environment)
    if old.environment is None:
        yield from _limit("the list of variables", old.pass_variables, new.pass_variables)
    lifted = set(old.deny_calls) - set(new.deny_calls)
    if lifted := {call for call in lifted if not new.calls or call in new.calls}:
        yield f"{', '.join(sorted(lifted))} is no longer refused"
