"""The library as a trusted application (TA) under OP-TEE, installed for the length of the run."""

import hashlib
import shlex
from pathlib import Path
from uuid import UUID, uuid5

from compartbench.building.bindings import Bound, Job
from compartbench.building.bindings.optee.application import BuildError, DevKit, build_application
from compartbench.building.bindings.optee.stubs import normal_side, trusted_side
from compartbench.building.sources import files_for
from compartbench.experiments.model import Library
from compartbench.interfaces.functions import header
from compartbench.study.site import Setup, Site

# Our TAs' identifiers derive from this one, and so are no other TA's.
NAMESPACE = UUID("c0b3a7be-9c41-4e0d-8f57-6d1e2a90b7c3")
# Boards whose normal world can read the secure world's memory.
UNSEPARATED = ("Raspberry Pi 3", "Raspberry Pi Compute Module 3")
_CHECK = """
[ -c /dev/tee0 ] || { echo "the target has no OP-TEE (/dev/tee0). Try --target optee-qemu"; exit; }
[ -w /dev/tee0 ] || { echo "this user may not use /dev/tee0"; exit; }
[ -d "$1" ] && [ -w "$1" ] || echo "it installs TAs in $1 (optee.ta_folder), and cannot write there"
"""


def _dev_kit(setup: Setup) -> DevKit:
    folder = Path(setup.own["dev_kit"]).expanduser()
    key = Path(setup.own["key"] or folder / "keys/default_ta.pem").expanduser()
    return DevKit(folder, key, setup.own["cross_prefix"])


def _label(site: Site, setup: Setup, kit: DevKit) -> None:
    if kit.debugging:
        setup.info.labels.append("debug build")
        message = f"OP-TEE is a debug build ({', '.join(kit.debugging)}), which makes it slower."
        site.warn("optee-debug-build", message)
    if kit.key.name == "default_ta.pem":
        setup.info.notes.append(
            "TAs are signed with the dev kit's default key. If that is OP-TEE's published one, "
            "anyone can sign a TA for this device."
        )
    board = next((fact.value for fact in site.host.facts if fact.name == "Board"), "")
    if board.startswith(UNSEPARATED):
        setup.info.labels.append("no hardware separation")
        site.warn(
            "no-memory-separation",
            f"The {board} does not keep secure memory from the normal world's kernel. It shows "
            "TrustZone's cost, not its protection, whatever the probes find.",
        )


def set_up(site: Site, setup: Setup) -> None:
    for name, value in site.workspace.target.settings.get("optee", {}).items():
        setup.own[name] = setup.own[name] or value
    if setup.own["client"] and site.workspace.builder is not site.workspace:
        setup.own["client"] = str(Path(setup.own["client"]).expanduser().absolute())
    check = f"set -- {shlex.quote(setup.own['ta_folder'])}{_CHECK}"
    if obstacle := site.workspace.run_scripts([check])[0].stdout.strip():
        setup.problem = obstacle
    elif not setup.own["dev_kit"]:
        setup.problem = f"it needs the device's TA dev kit: --param {setup.name}.dev_kit=FOLDER"
    elif missing := _dev_kit(setup).missing_tools:
        setup.problem = f"building a TA needs {' and '.join(missing)} on this machine"
    else:
        _label(site, setup, _dev_kit(setup))


def _install(job: Job, uuid: UUID, file: str, signed: bytes) -> None:
    """The way to take it back comes first, so that no moment of interruption leaves it behind."""
    # Without a supplicant the erasing would wait for ever.
    erase = shlex.join(["timeout", "-s", "KILL", "300", job.setup.own["launcher"], str(uuid)])
    # A probe may have been stopped while a changed copy stood there.
    install = f"cp {uuid}.ta {shlex.quote(file)}"
    undo = f"{install} && {erase}; rm -f {shlex.quote(file)}\n"
    job.site.workspace.upload({f"undo/{uuid}": undo.encode(), f"{uuid}.ta": signed}, install)


def _make(job: Job, uuid: UUID, file: str) -> str | None:
    functions = job.library.interface
    files = files_for(job.origins) | {
        f"lib{job.name}.h": header(functions).encode(),
        "calls.c": trusted_side(job.name, functions).encode(),
    }
    flags = [flag for flag in job.flags if flag.startswith(("-O", "-f"))]
    kit, heap = _dev_kit(job.setup), int(job.setup.own["heap"])
    try:
        signed = build_application(kit, uuid, heap, files, ["calls.c", *job.sources], flags)
    except BuildError as error:
        return f"as a TA: {error}"
    _install(job, uuid, file, signed)
    # Signatures differ each time, so a resumed run is held to what the TA was built from.
    built_from = repr((sorted(files.items()), flags, heap, sorted(kit.options.items())))
    job.site.binaries[f"{uuid}.ta sources"] = hashlib.sha256(built_from.encode()).hexdigest()
    return None


def refusal(name: str, library: Library) -> str | None:
    return f"a TA cannot hold the system's library '{name}'" if library.system else None


def bind(job: Job) -> Bound:
    uuid = uuid5(NAMESPACE, repr((job.setup.name, job.name, job.sources, job.library.functions)))
    file = f"{job.setup.own['ta_folder']}/{uuid}.ta"
    key = f"the TA {uuid}"
    if key not in job.site.built:
        job.site.built[key] = _make(job, uuid, file)
    stubs, storage = job.path("{}_calls.c"), job.setup.own["storage_folder"]
    if job.site.built[key]:
        return Bound(problem=job.site.built[key])
    return Bound(
        files={stubs: normal_side(job.name, job.library.interface, uuid, file, storage)},
        link=[stubs],
    )
