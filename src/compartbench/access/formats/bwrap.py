"""A sh script that starts its arguments under bubblewrap, with a seccomp filter.

It forks nothing, so that it costs little more than a bwrap line that is written by hand.
"""

import re
import shlex
import shutil
from collections.abc import Iterable, Iterator

from compartbench.access.exporting import Exported, Request, few
from compartbench.access.formats._comments import as_comment
from compartbench.access.formats._filter import bpf_program
from compartbench.access.model import PATH_KEYS
from compartbench.access.ordinary import is_setting
from compartbench.access.paths import parent, within

_START = """\
[ $# -gt 0 ] || { echo "usage: $0 COMMAND [ARGUMENT...]" >&2; exit 2; }
cd -P . || exit 125
here=${PWD%/}
"""
# Options that are found at the start go in front of the command, and so after all others.
_HIDE = """\
# All else in this folder is hidden, also what was put there after the export.
for entry in {folder}/* {folder}/.[!.]* {folder}/..?*; do
  case ${{entry##*/}} in {kept}) continue ;; esac
  if [ -L "$entry" ]; then continue
  elif [ -d "$entry" ]; then set -- --tmpfs "$entry" --remount-ro "$entry" "$@"
  elif [ -e "$entry" ]; then set -- --ro-bind /dev/null "$entry" "$@"
  fi
done"""
_FILTER = """\
# The filter is binary, so it is printed into the pipe that a here-document makes.
exec 9<<END || exit 125

END
read -r _ <&9
printf '{program}' >/dev/fd/9 || exit 125"""
# bubblewrap's own first process waits under the filter too.
_STARTER_NEEDS = "execve wait4 write exit_group"
_PLAIN = ("PATH", "HOME", "LANG", "SHELL")
_SHELL_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


def _path(request: Request, path: str) -> str:
    """One in the project follows the folder in which the script is started."""
    if request.directory == "/" or not within(path, [request.directory]):
        return shlex.quote(path)
    rest = path.removeprefix(request.directory)
    return '"$here"' + shlex.quote(rest) if rest else '"$PWD"'


def _outputs(request: Request) -> Iterator[str]:
    for path in request.profile.outputs:
        if not within(path, ("/dev", "/sys")):
            name, folder = _path(request, path), _path(request, parent(path))
            yield f"[ -d {folder} ] || mkdir -p {folder} || exit 125"
            if not path.endswith("/"):
                # So old that `make` does not take it for up to date.
                yield f"[ -e {name} ] || touch -t 197001030000 {name}"


def _kernel_folders(request: Request) -> Iterator[str]:
    """Each takes a good part of the start, so it is made only for a profile that uses it."""
    profile = request.profile
    paths = [path for key in PATH_KEYS for path in getattr(profile, key)]
    devices = {path for path in paths if within(path, ["/dev"])}
    plain = {"/dev/null", "/dev/zero", "/dev/random", "/dev/urandom"}
    has_dev = profile.system_files or not devices <= plain
    if has_dev or any(within(path, ["/proc"]) for path in paths):
        yield "--proc /proc"
    if has_dev:
        yield "--dev /dev"
    else:
        yield from (f"--dev-bind {path} {path}" for path in sorted({"/dev/null", *devices}))


def _options(request: Request) -> Iterator[str]:
    layout = request.layout

    def each(template: str, paths: Iterable[str]) -> list[str]:
        return [template.format(_path(request, path)) for path in paths]

    yield "--unshare-all --die-with-parent --new-session --cap-drop ALL --seccomp 9"
    yield from ["--share-net"] if request.profile.network else []
    yield from _kernel_folders(request)
    yield "--dir /tmp"
    yield from each("--tmpfs {}", layout.sealed_folders)
    yield from each("--bind {0} {0}", layout.shared_folders)
    yield from each("--dir {}", sorted({*layout.empty_folders} - {*layout.sealed_folders}))
    yield from (
        f"--symlink {shlex.quote(to)} {_path(request, at)}" for at, to in layout.links.items()
    )
    yield from each("--ro-bind-try {0} {0}", layout.shown_files)
    yield from each("--ro-bind {0} {0}", request.readable)
    yield from each("--bind {0} {0}", layout.write)
    stand_ins = [path for path in layout.hidden_files if parent(path) not in layout.screens]
    yield from each("--ro-bind /dev/null {}", stand_ins)


def _starter(request: Request, names: list[str] | None) -> list[str]:
    bwrap = shlex.quote(shutil.which("bwrap") or "/usr/bin/bwrap")
    if names is None:
        return [f"exec {bwrap}"]
    # bwrap's own way saves a program's start. But it shows the values to `ps`, and leaves all of
    # the caller's variables in its first process, where /proc would show them.
    if all(
        name in _PLAIN or is_setting(name) for name in names
    ) and "--proc /proc" not in _kernel_folders(request):
        return [f"exec {bwrap} --clearenv", *(f'${{{n}+--setenv {n} "${n}"}}' for n in names)]
    return ["exec /usr/bin/env -i", *(f'${{{n}+"{n}=${n}"}}' for n in names), bwrap]


def render(request: Request) -> Exported:
    layout, names = request.layout, request.profile.environment
    lost = list(request.lost_in_any_namespace())
    if odd := [name for name in names or () if not _SHELL_NAME.fullmatch(name)]:
        lost.append(f"environment: sh cannot pass on {few(odd)}")
    if request.profile.calls and (more := request.allowed_calls(_STARTER_NEEDS)[1]):
        lost.append(f"calls: bubblewrap needs these too: {', '.join(more)}")
    lost.append("signals: one that is sent to the script ends the command at once")

    sealing = "".join(f"--remount-ro {_path(request, path)} " for path in layout.sealed_folders)
    lines = [*_outputs(request), f'set -- {sealing}--chdir "$PWD" -- "$@"']
    for folder, kept in layout.screens.items():
        patterns = "|".join(map(shlex.quote, kept)) or "''"
        lines.append(_HIDE.format(folder=_path(request, folder), kept=patterns))
    program = "".join(f"\\{byte:o}" for byte in bpf_program(request, _STARTER_NEEDS))
    lines.append(_FILTER.format(program=program))

    if names is None:
        lines.append("unset TMPDIR")
    words = _starter(request, None if names is None else [n for n in names if n not in odd])
    lines.append(" \\\n  ".join([*words, *_options(request), '"$@" 9</dev/fd/9']))
    head = "#!/bin/sh\n# Runs its arguments in a sandbox. Start it where the command starts.\n"
    return Exported("\n".join([head + as_comment(lost), _START, *lines, ""]), lost, is_program=True)
