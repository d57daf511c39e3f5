"""The profile file, which `learn` writes and people review. docs/shipping.md is the reference."""

import json
import os
import re
import textwrap
from collections.abc import Sequence
from pathlib import Path

from compartbench.access.model import PATH_KEYS, Access
from compartbench.access.paths import home_folder
from compartbench.definitions import OneOrMore, read_toml, validate
from compartbench.errors import InputError

_HEAD = """\
# What the command may use. Paths are relative to the folder that it starts in.
# It holds what the learning runs did: a path that no run took is not in it.
"""
_COMMENTS = {
    "command": "The last command that was learned. Exports start it.",
    "system_files": "Whether /usr and the usual files of /etc are readable beside these.",
    "read": "Files, and folders with all that is in them.",
    "write": "As read, and changeable. One that is missing is first made empty.",
    "create": "Names that it makes, replaces or removes. * is a new name, never an old one.",
    "browse": "Folders whose names it lists.",
    "look": "What it checks on and never opens. After a /, all that is in the folder.",
    "programs": "Whether it starts programs, and then which.",
    "network": "The network, and then which TCP ports. With no ports, all.",
    "environment": "The variables that it gets from its caller.",
    "calls": "The system calls that it may make.",
    "deny_calls": "Refused, whatever the list above says.",
}
_STRING = re.compile(r""""(?:[^"\\]|\\.)*"|'[^']*'|$""")
_ORDER = (
    *("command", "system_files", "read", "write", "create", "browse", "look", "programs", "run"),
    *("network", "ports", "environment", "calls", "deny_calls"),
)


class ProfileFile(Access):
    command: OneOrMore[str] = []
    working_folder: bool = False


def read_profile(path: Path) -> ProfileFile:
    """With its paths as they are written."""
    table = read_toml(path)
    if not table:
        raise InputError(f"{path}: the file is empty")
    # As copied from a study.
    inner = [value for key, value in table.items() if key.lower() == "access"]
    return validate(ProfileFile, inner[0] if inner and len(table) == 1 else table, path)


def absolute(path: str, directory: str) -> str:
    """A closing slash stays: it says that an output which is still missing is a folder."""
    from_home = path == "~" or path.startswith("~/")
    if from_home and not home_folder():
        raise InputError(f"{path[:200]}: you have no home folder here. Set HOME")
    whole = os.path.normpath(Path(directory, Path(path).expanduser() if from_home else path))
    if whole.startswith("//"):
        whole = whole[1:]
    return f"{whole}/" if path.endswith("/") and whole != "/" else whole


def anchored(file: ProfileFile, directory: str) -> Access:
    table = file.model_dump(exclude={"command"})
    table |= {key: [absolute(path, directory) for path in table[key]] for key in PATH_KEYS}
    for key in ("read", "write"):
        table["library"][key] = [absolute(path, directory) for path in table["library"][key]]
    if file.programs is None and file.run:
        table["programs"] = True
    return Access.model_validate(table)


def joined(first: Access, second: Access) -> Access:
    """What either allows. A list that limits (run, ports, calls) is kept if either has one."""
    table = second.model_dump()
    for key, value in first:
        if isinstance(value, list):
            table[key] = list(dict.fromkeys([*value, *(table[key] or [])]))
        elif key in ("network", "programs") and value:
            table[key] = True
        elif key == "library":
            table[key] = value.model_dump() | second.library.model_dump(exclude_defaults=True)
    return type(second).model_validate(table)


def _value(value: object) -> str:
    """JSON's strings are TOML's too, but for one control character."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _assignment(key: str, value: object) -> str:
    line = f"{key} = {_value(value)}"
    if len(line) <= 80 or not isinstance(value, list):
        return line
    items = [f"{_value(item)}," for item in value]
    if key in ("calls", "deny_calls", "environment", "ports"):
        items = textwrap.wrap(" ".join(items), 78, break_long_words=False, break_on_hyphens=False)
    return "\n  ".join([f"{key} = [", *items]) + "\n]"


def own_comments(path: Path) -> list[str]:
    """Those that a person added, each with the line that it stood on."""
    ours = {*_HEAD.splitlines(), *(f"# {text}" for text in _COMMENTS.values())}
    lines = (line.strip() for line in path.read_text(encoding="utf-8-sig").split("\n"))
    commented = (line for line in lines if "#" in _STRING.sub("", line) or line[:1] == "#")
    return [line if line[0] == "#" else f"# {line}" for line in commented if line not in ours]


def profile_text(file: ProfileFile, comments: Sequence[str] = ()) -> str:
    lines = list(comments)
    for key in _ORDER:
        value = getattr(file, key)
        if value is not None and (value != [] or key == "environment"):
            if key in _COMMENTS:
                lines.append(f"\n# {_COMMENTS[key]}")
            lines.append(_assignment(key, value))
    if file.working_folder:
        lines.append("\nworking_folder = true")
    if library := file.library.model_dump(exclude_defaults=True):
        lines += ["\n[library]", *(_assignment(key, value) for key, value in library.items())]
    return _HEAD + "\n".join(lines) + "\n"
