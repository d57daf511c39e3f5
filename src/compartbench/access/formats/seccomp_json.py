"""The JSON that `--security-opt seccomp=FILE` takes, in Docker and Podman."""

import json

from compartbench.access.exporting import Exported, Request, few
from compartbench.access.formats._filter import seccomp_table


def render(request: Request) -> Exported:
    profile = request.profile
    table, about_calls = seccomp_table(request, loaded_late=False)
    lost = [
        "read, write, create, browse, look: a filter sees no paths, so mount only what it needs",
        "programs, run: the runtime needs execve, so any program can be started",
        "environment: a filter sees no variables",
        *about_calls,
    ]
    if profile.network and profile.ports:
        lost.append(f"ports: the whole network is open, not only TCP ports {few(profile.ports)}")
    if not profile.calls:
        lost.append("calls: the profile has no allow list, so this is weaker than Docker's default")
    return Exported(json.dumps(table, indent=2) + "\n", lost)
