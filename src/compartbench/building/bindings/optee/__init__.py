"""The library as a trusted application (TA) under OP-TEE, installed for the length of the run."""

import shlex
from dataclasses import replace
from pathlib import Path
from uuid import UUID, uuid5

from compartbench.batch import Batch
from compartbench.building.bindings import Bound, Job
from compartbench.building.bindings.optee.application import BuildError, DevKit, build_application
from compartbench.building.bindings.optee.stubs import normal_side, trusted_side
from compartbench.building.installed import Installed
from compartbench.building.sources import CXX_SUFFIXES, files_for
from compartbench.experiments.model import Library
from compartbench.interfaces.functions import header
from compartbench.results.model import Caution

# Our TAs' identifiers derive from this one, and so are no other TA's.
NAMESPACE = UUID("c0b3a7be-9c41-4e0d-8f57-6d1e2a90b7c3")
# Boards whose normal world can read the secure world's memory.
UNSEPARATED = ("Raspberry Pi 3", "Raspberry Pi Compute Module 3")
_CHECK = """
[ -c /dev/tee0 ] || { echo "the target has no OP-TEE (/dev/tee0). Try --target optee-qemu"; exit; }
[ -w /dev/tee0 ] || { echo "this user may not use /dev/tee0"; exit; }
[ -d "$1" ] && [ -w "$1" ] || echo "it installs TAs in $1 (optee.ta_folder), and cannot write there"
"""


def _dev_kit(installed: Installed) -> DevKit:
    own = installed.placeholders
    folder = Path(own["dev_kit"]).expanduser()
    key = Path(own["key"] or folder / "keys/default_ta.pem").expanduser()
    return DevKit(folder, key, own["cross_prefix"])


def _labelled(installed: Installed) -> Batch[Installed, str]:
    kit, facts = _dev_kit(installed), installed.target.host.facts
    labels, notes, cautions = [], list(installed.notes), []
    if kit.debugging:
        labels.append("debug build")
        message = f"OP-TEE is a debug build ({', '.join(kit.debugging)}), which makes it slower."
        cautions.append(Caution(code="optee-debug-build", message=message))
    if kit.key.name == "default_ta.pem":
        notes.append(
            "TAs are signed with the dev kit's default key. If that is OP-TEE's published one, "
            "anyone can sign a TA for this device."
        )
    board = next((fact.value for fact in facts if fact.name == "Board"), "")
    if board.startswith(UNSEPARATED):
        labels.append("no hardware separation")
        message = (
            f"The {board} does not keep secure memory from the normal world's kernel. It shows "
            "TrustZone's cost, not its protection, whatever the probes find."
        )
        cautions.append(Caution(code="no-memory-separation", message=message))
    return Batch([replace(installed, labels=labels, notes=notes)], cautions=cautions)


def _obstacle(installed: Installed) -> str | None:
    check = f"set -- {shlex.quote(installed.placeholders['ta_folder'])}{_CHECK}"
    if obstacle := installed.target.workspace.run_scripts([check])[0].stdout.strip():
        return obstacle
    if not installed.placeholders["dev_kit"]:
        return f"it needs the device's TA dev kit: --param {installed.name}.dev_kit=FOLDER"
    missing = _dev_kit(installed).missing_tools
    return f"building a TA needs {' and '.join(missing)} on this machine" if missing else None


def set_up(installed: Installed) -> Batch[Installed, str]:
    workspace, own = installed.target.workspace, dict(installed.placeholders)
    for name, value in workspace.target.settings.get("optee", {}).items():
        own[name] = own[name] or value
    if own["client"] and workspace.builder is not workspace:
        own["client"] = str(Path(own["client"]).expanduser().absolute())
    installed = installed.knowing(own)
    if obstacle := _obstacle(installed):
        return Batch(skipped={installed.name: obstacle})
    return _labelled(installed)


def _install(job: Job, uuid: UUID, file: str, signed: bytes) -> None:
    """The way to take it back comes first, so that no moment of interruption leaves it behind."""
    # Without a supplicant the erasing would wait for ever.
    erase = shlex.join(
        ["timeout", "-s", "KILL", "300", job.installed.placeholders["launcher"], str(uuid)]
    )
    # A probe may have been stopped while a changed copy stood there.
    install = f"cp {uuid}.ta {shlex.quote(file)}"
    undo = f"{install} && {erase}; rm -f {shlex.quote(file)}\n"
    job.builder.target.workspace.upload(
        {f"undo/{uuid}": undo.encode(), f"{uuid}.ta": signed}, install
    )


def _make(job: Job, uuid: UUID, file: str) -> str | None:
    functions = job.library.interface
    files = files_for(job.origins) | {
        f"lib{job.name}.h": header(functions).encode(),
        "calls.c": trusted_side(job.name, functions).encode(),
    }
    flags = [flag for flag in job.flags if flag.startswith(("-O", "-f"))]
    kit, heap = _dev_kit(job.installed), int(job.installed.placeholders["heap"])
    try:
        signed = build_application(kit, uuid, heap, files, ["calls.c", *job.sources], flags)
    except BuildError as error:
        return f"as a TA: {error}"
    _install(job, uuid, file, signed)
    # Signatures differ each time, so a resumed run is held to what the TA was built from.
    built_from = repr((sorted(files.items()), flags, heap, sorted(kit.options.items())))
    job.builder.hash_content(f"{uuid}.ta sources", built_from.encode())
    return None


def refusal(name: str, library: Library) -> str | None:
    if any(source.endswith(tuple(CXX_SUFFIXES)) for source in library.sources):
        return f"a TA is built from C, and the library '{name}' has C++"
    return f"a TA cannot hold the system's library '{name}'" if library.system else None


def bind(job: Job) -> Bound:
    uuid = uuid5(
        NAMESPACE, repr((job.installed.name, job.name, job.sources, job.library.functions))
    )
    file = f"{job.installed.placeholders['ta_folder']}/{uuid}.ta"
    key = f"the TA {uuid}"
    if not job.builder.has_tried(key):
        job.builder.note(key, _make(job, uuid, file))
    stubs, own = job.path("{}_calls.c"), job.installed.placeholders
    folders = own["storage_folder"], own["wipe_folder"]
    if problem := job.builder.problem(key):
        return Bound(problem=problem)
    return Bound(
        files={stubs: normal_side(job.name, job.library.interface, uuid, file, *folders)},
        link=[stubs],
    )
