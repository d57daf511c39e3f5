"""The bundle that runc and gVisor start, made from the study's access profile."""

import json
from collections.abc import Mapping, Sequence


def _mount(destination: str, kind: str, source: str, *options: str) -> dict[str, object]:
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
        _mount("/proc", "proc", "proc"),
        _mount("/dev", "tmpfs", "tmpfs", "nosuid", "mode=755"),
        _mount("/dev/shm", "tmpfs", "shm", "nosuid", "nodev", "mode=1777"),
        _mount("/tmp", "tmpfs", "tmpfs", "nosuid", "nodev", "mode=1777"),
        *(_mount(path, "bind", path, "rbind", mode) for path, mode in sorted(shared.items())),
    ]
    process = {
        "user": {"uid": 0, "gid": 0},
        "args": argv,
        "env": [f"{name}={value}" for name, value in environment.items()],
        "cwd": directory,
        "capabilities": {"bounding": [], "effective": [], "permitted": []},
        "noNewPrivileges": True,
    }
    return json.dumps(
        {
            "ociVersion": "1.0.2",
            "process": process,
            "root": {"path": "rootfs", "readonly": True},
            "mounts": mounts,
            "linux": linux | {"namespaces": [{"type": kind} for kind in namespaces]},
        }
    )
