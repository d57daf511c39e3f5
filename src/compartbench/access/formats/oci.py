"""The config.json of an OCI bundle, whose rootfs is an empty folder."""

import json
import os

from compartbench.access.exporting import Exported, Request
from compartbench.access.formats._filter import seccomp_table
from compartbench.access.mounts import oci_mounts
from compartbench.mechanisms.oci import oci_config


def render(request: Request) -> Exported:
    config = json.loads(
        oci_config(
            request.command,
            environment=request.environment,
            directory=request.directory,
            read=request.readable,
            write=request.layout.write,
            network=request.profile.network,
            map_root_to=(os.getuid(), os.getgid()) if os.getuid() else None,
            more_mounts=oci_mounts(request.layout, request.readable),
        )
    )
    config["linux"]["seccomp"], about_calls = seccomp_table(request, loaded_late=True)
    lost = [*request.lost_in_any_namespace(), *request.lost_in_a_fixed_file(), *about_calls]
    config["annotations"] = {"compartbench.not-expressed": "; ".join(lost)}
    return Exported(json.dumps(config, indent=2) + "\n", lost, name_in_folder="config.json")
