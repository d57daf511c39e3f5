"""A systemd service whose root is empty but for what the profile grants."""

import os
import re
from collections.abc import Iterator

from compartbench.access.exporting import Exported, Request, few
from compartbench.access.formats._comments import as_comment
from compartbench.access.formats._filter import families
from compartbench.access.mounts import oci_mounts
from compartbench.access.paths import within
from compartbench.errors import InputError

# No profile needs what these take away.
_ALWAYS = """
    NoNewPrivileges=yes CapabilityBoundingSet= PrivateDevices=yes PrivateTmp=yes PrivateIPC=yes
    PrivateUsers=yes ProtectProc=invisible ProtectClock=yes ProtectHostname=yes
    ProtectKernelLogs=yes ProtectKernelModules=yes ProtectKernelTunables=yes
    ProtectControlGroups=yes RestrictRealtime=yes RestrictSUIDSGID=yes LockPersonality=yes
    SystemCallArchitectures=native SystemCallErrorNumber=EPERM
"""
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")


def _quoted(text: str) -> str:
    escaped = re.sub(r'([\\"])', r"\\\1", text).replace("%", "%%")
    return '"' + _CONTROL.sub(lambda found: f"\\x{ord(found[0]):02x}", escaped) + '"'


def _path(path: str, prefix: str = "") -> str:
    if _CONTROL.search(path):
        raise InputError(f"a unit cannot name a path with a control character: {path!r}")
    return _quoted(prefix + path)


def _start(request: Request) -> Iterator[str]:
    program, *arguments = request.command
    if re.search(r"[\"'\\\x00-\x1f\x7f]", program):
        raise InputError(f"systemd starts no program with a quote or \\ in its path: {program!r}")
    if _CONTROL.search(request.directory) or request.directory[-1] in " \\":
        raise InputError(f"a unit cannot name the working folder {request.directory!r}")
    words = [program, *(word.replace("$", "$$") for word in arguments)]
    yield "Type=exec"
    yield f"ExecStart={' '.join(map(_quoted, words))}"
    # This setting alone takes no quotes.
    yield f"WorkingDirectory={request.directory.replace('%', '%%')}"
    if os.getuid():
        yield from (f"User={os.getuid()}", f"Group={os.getgid()}")
    yield from (f"Environment={_quoted(f'{n}={v}')}" for n, v in request.environment.items())


def _files(request: Request) -> Iterator[str]:
    layout = request.layout
    yield "TemporaryFileSystem=/:ro"
    yield from (f"BindReadOnlyPaths={_path(path)}" for path in request.readable)
    yield from (f"BindPaths={_path(path)}" for path in layout.write)
    for mount in oci_mounts(layout, request.readable):
        path, source = str(mount["destination"]), str(mount["source"])
        if source in ("tmpfs", "/dev/null") and within(path, layout.shared_folders):
            yield f"InaccessiblePaths={_path(path, '-')}"
        elif source == "tmpfs":
            # Its value is taken apart twice.
            escaped = re.sub(r"([\\:])", r"\\\1", path)
            yield f"TemporaryFileSystem={_path(f'{escaped}:ro')}"
        else:
            key = "BindPaths" if "rw" in str(mount["options"]) else "BindReadOnlyPaths"
            yield f"{key}={_path(source)}" + (f":{_path(path)}" if path != source else "")


def _network(request: Request) -> Iterator[str]:
    profile, kinds = request.profile, families(request)
    if not profile.network:
        yield from ("PrivateNetwork=yes", "IPAddressDeny=any")
    if kinds is not None:
        yield f"RestrictAddressFamilies={' '.join(kind.name for kind in kinds) or 'none'}"
    elif profile.ports:
        yield from (f"SocketBindAllow=tcp:{port}" for port in profile.ports)
        yield from ("SocketBindAllow=udp", "SocketBindDeny=any")


def _calls(request: Request) -> Iterator[str]:
    profile = request.profile
    named = [call for call in request.allowed_calls("")[0] if call in request.known_calls]
    for start in range(0, len(named), 6):
        yield f"SystemCallFilter={' '.join(named[start : start + 6])}"
    if profile.deny_calls:
        yield f"SystemCallFilter=~{' '.join(profile.deny_calls)}"
    if profile.calls and not {"unshare", "setns"} & set(named):
        yield "RestrictNamespaces=yes"


def render(request: Request) -> Exported:
    profile = request.profile
    lost = [each for each in request.lost_in_any_namespace() if not each.startswith("ports")]
    if profile.network and profile.ports:
        lost.append(f"ports: it can listen only on {few(profile.ports)}, but connect to any")
    if profile.calls:
        lost.append("calls: systemd allows its group @default too, and none that it cannot name")
    lost += [*request.lost_in_a_fixed_file(), "systemd adds /sys, and variables of its own"]
    groups = [_start(request), _files(request), _network(request), _ALWAYS.split(), _calls(request)]
    settings = "\n\n".join(filter(None, map("\n".join, groups)))
    head = "[Unit]\nDescription=A command, confined to its access profile\n\n[Service]"
    return Exported(f"{as_comment(lost)}\n{head}\n{settings}\n", lost)
