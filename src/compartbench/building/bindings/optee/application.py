"""Builds and signs a TA with a dev kit. That happens on the controller, where the key stays."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from uuid import UUID

from compartbench.building.bindings.optee.stubs import c_uuid
from compartbench.environment import python_path
from compartbench.errors import InputError
from compartbench.targets.workspace import NATIVE

STACK_BYTES = 32 << 10


class BuildError(Exception):
    pass


@dataclass(frozen=True)
class DevKit:
    folder: Path
    key: Path
    cross_prefix: str

    def __post_init__(self) -> None:
        if not (self.folder / "mk/ta_dev_kit.mk").is_file():
            raise InputError(f"optee.dev_kit: {self.folder} has no mk/ta_dev_kit.mk")
        if not self.key.is_file():
            raise InputError(f"optee.key: {self.key} is no file")

    @cached_property
    def options(self) -> dict[str, str]:
        """How the OP-TEE that this kit belongs to was built."""
        path = self.folder / "host_include/conf.mk"
        text = path.read_text(errors="replace") if path.is_file() else ""
        return dict(re.findall(r"(\w+)=(\S*)", text))

    @property
    def debugging(self) -> list[str]:
        """The options that make it slower than a production build."""
        slow = {"CFG_TEE_CORE_DEBUG": ("y",), "CFG_TEE_CORE_LOG_LEVEL": ("3", "4")}
        return [f"{n}={self.options[n]}" for n, on in slow.items() if self.options.get(n) in on]

    @property
    def missing_tools(self) -> list[str]:
        return [tool for tool in ("make", f"{self.cross_prefix}gcc") if not shutil.which(tool)]


def _project(
    kit: DevKit, uuid: UUID, heap: int, sources: Sequence[str], flags: Sequence[str]
) -> dict[str, str]:
    # A kit's own flags would make the library's code differ from the baseline's.
    alike = ["-fno-stack-protector"]
    if kit.options.get("CFG_SCTLR_ALIGNMENT_CHECK") != "y" and "aarch64" in kit.cross_prefix:
        alike.append("-mno-strict-align")
    words = " ".join([*alike, "-DCB_OPTEE_TA", "-Wno-declaration-after-statement", *flags])
    settings = {"UUID": c_uuid(uuid), "FLAGS": 0, "STACK_SIZE": STACK_BYTES, "DATA_SIZE": heap}
    return {
        "Makefile": f"BINARY = {uuid}\ninclude kit/mk/ta_dev_kit.mk\n",
        "sub.mk": f"global-incdirs-y += . harness optee\nsrcs-y += {' '.join(sources)}\n"
        f"cflags-y += {words}\n",
        "user_ta_header_defines.h": "".join(f"#define TA_{n} {v}\n" for n, v in settings.items()),
    }


def build_application(
    kit: DevKit,
    uuid: UUID,
    heap: int,
    files: Mapping[str, bytes],
    sources: Sequence[str],
    flags: Sequence[str],
) -> bytes:
    """The signed TA. `sources` names those of `files` that are compiled."""
    project = _project(kit, uuid, heap, ["optee/trusted.c", *sources], flags)
    with tempfile.TemporaryDirectory(prefix="compartbench-ta-") as name:
        folder = Path(name)
        for path, content in (dict(files) | {n: t.encode() for n, t in project.items()}).items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(content)
        # Links with plain names, because make cannot take a path with a space in it.
        links = {"kit": kit.folder, "key.pem": kit.key, "harness": NATIVE / "harness"}
        for link, target in links.items():
            (folder / link).symlink_to(target.absolute())
        shutil.copytree(NATIVE / "optee", folder / "optee")
        signer = shlex.quote(sys.executable)
        settings = [f"CROSS_COMPILE={kit.cross_prefix}", f"PYTHON3={signer}", "TA_SIGN_KEY=key.pem"]
        done = subprocess.run(
            ["make", "--silent", *settings, f"./{uuid}.ta"],
            cwd=folder,
            # The kit would take CFLAGS and the like from a whole environment.
            env={"PATH": os.environ["PATH"], "TMPDIR": name, "PYTHONPATH": python_path()},
            capture_output=True,
            errors="replace",
        )
        if done.returncode:
            lines = (done.stderr + done.stdout).replace(name, ".").splitlines()
            telling = (
                line for line in lines if re.search(r"error|undefined reference", line, re.I)
            )
            raise BuildError(next(telling, "".join(lines[-1:]))[:300])
        return (folder / f"{uuid}.ta").read_bytes()
