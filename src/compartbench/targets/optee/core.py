"""Builds OP-TEE's core for the guest: optimised, with marks, and with a thread for each TA."""

import os
import shlex
import shutil
import sys
from pathlib import Path

from compartbench.environment import python_path
from compartbench.targets.optee.marking import add_marks
from compartbench.targets.qemu.tools import run

PLATFORM = "vexpress-qemu_armv8a"
CROSS_PREFIX = "aarch64-linux-gnu-"
# The parts of a core, as Trusted Firmware takes them.
PARTS = {
    "BL32": "tee-header_v2.bin",
    "BL32_EXTRA1": "tee-pager_v2.bin",
    "BL32_EXTRA2": "tee-pageable_v2.bin",
}
_SETTINGS = {
    "PLATFORM": PLATFORM,
    "CFG_ARM_GICV3": "y",
    "CFG_USER_TA_TARGETS": "ta_arm64",
    # As many as `primes` can have instances. Debian's build has two.
    "CFG_NUM_THREADS": "16",
    "CFG_TEE_CORE_DEBUG": "n",
    "CFG_TEE_CORE_LOG_LEVEL": "1",
    "CFG_DEBUG_INFO": "n",
    # One of the tests is a timer that interrupts the secure world every second.
    "CFG_ENABLE_EMBEDDED_TESTS": "n",
    "CFG_DT_DRIVER_EMBEDDED_TEST": "n",
    "CFG_CORE_ASYNC_NOTIF": "n",
}


def make(what: str, folder: Path, settings: dict[str, str], *goals: str) -> None:
    """Cross-compiles, out of reach of the user's CFLAGS and the like."""
    variables = [f"PATH={os.environ['PATH']}", f"PYTHONPATH={python_path()}"]
    words = [f"CROSS_COMPILE={CROSS_PREFIX}", *(f"{n}={value}" for n, value in settings.items())]
    command = ["env", "-i", *variables, "make", f"-j{os.cpu_count() or 1}", *words, *goals]
    run(f"build {what}", command, folder)


def build_core(source: Path, dev_kit: Path, work: Path) -> Path:
    """Gives the folder of the PARTS. They trust the kit's key, and the kit learns their options."""
    run("unpack OP-TEE", ["dpkg-source", "-x", source, "optee"], work)
    tree = work / "optee"
    add_marks(tree)
    shutil.copy(dev_kit / "keys/default_ta.pem", tree / "kit.pem")
    own = {"O": "out", "TA_SIGN_KEY": "kit.pem", "PYTHON3": shlex.quote(sys.executable)}
    make("OP-TEE", tree, _SETTINGS | own, *(f"out/core/{part}" for part in PARTS.values()))
    shutil.copy(tree / "out/conf.mk", dev_kit / "host_include/conf.mk")
    return tree / "out/core"
