"""The bundle that runc and gVisor start, made from the study's access profile."""

import json
from collections.abc import Mapping, Sequence

Mount = dict[str, object]


def mount(destination: str, kind: str, source: str, *options: str) -> Mount:
    return {"destination": destination, "type": kind, "source": source, "options": options}


def oci_config(
    argv: Sequence[str],
    *,
    environment: Mapping[str, str],
    directory: str,
    read: Sequence[str],
    write: Sequence[str],
    network: bool,
    map_root_to: tuple[int, int] | None,
    more_mounts: Sequence[Mount] = (),
    limits: Mapping[str, tuple[int, int]] | None = None,
) -> str:
    namespaces = ["pid", "ipc", "uts", "mount"] + ([] if network else ["network"])
    linux: dict[str, object] = {}
    if map_root_to:
        namespaces.append("user")
        for key, outside in zip(("uidMappings", "gidMappings"), map_root_to, strict=True):
            linux[key] = [{"containerID": 0, "hostID": outside, "size": 1}]
    # A parent sorts before its children, so that it does not cover them.
    shared = dict.fromkeys(read, "ro") | dict.fromkeys(write, "rw")
    mounts = [
        mount("/proc", "proc", "proc"),
        mount("/dev", "tmpfs", "tmpfs", "nosuid", "mode=755"),
        mount("/dev/pts", "devpts", "devpts", "nosuid", "noexec", "newinstance", "ptmxmode=0666"),
        mount("/dev/shm", "tmpfs", "shm", "nosuid", "nodev", "mode=1777"),
        mount("/tmp", "tmpfs", "tmpfs", "nosuid", "nodev", "mode=1777"),
    ]
    binds = [mount(path, "bind", path, "rbind", mode) for path, mode in shared.items()]
    mounts += sorted([*more_mounts, *binds], key=lambda each: str(each["destination"]))
    process = {
        "user": {"uid": 0, "gid": 0},
        "args": argv,
        "env": [f"{name}={value}" for name, value in environment.items()],
        "cwd": directory,
        "capabilities": {"bounding": [], "effective": [], "permitted": []},
        "noNewPrivileges": True,
    }
    if limits:
        process["rlimits"] = [
            {"type": name, "soft": soft, "hard": hard} for name, (soft, hard) in limits.items()
        ]
    return json.dumps(
        {
            "ociVersion": "1.0.2",
            "process": process,
            "root": {"path": "rootfs", "readonly": True},
            "mounts": mounts,
            "linux": linux | {"namespaces": [{"type": kind} for kind in namespaces]},
        }
    )
