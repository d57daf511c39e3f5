"""The cross compiler of a CHERI SDK, set up to act as `cc` does on the board."""

import re
import shlex
from pathlib import Path

from compartbench.errors import InputError

_TARGETS = {
    "morello": "aarch64-unknown-freebsd13 -march=morello -mabi={}",
    "riscv64": "riscv64-unknown-freebsd13 -march=rv64imafdcxcheri -mabi={} -mno-relax",
}
_ABIS = {
    "morello": {"purecap": "purecap", "hybrid": "aapcs"},
    "riscv64": {"purecap": "l64pc128d", "hybrid": "lp64d"},
}
# Morello's calling convention changed over time. From, until, and flags, as cheribuild has them.
_NEVER = 10**8
_CONVENTIONS = (
    (20220511, _NEVER, "-Xclang -morello-vararg=new"),
    (20230804, 20240315, "-Xclang -morello-bounded-memargs=caller-only"),
    (20240315, _NEVER, "-Xclang -morello-bounded-memargs"),
    (20250127, _NEVER, "-Wl,--local-caprelocs=elf"),
    (20250301, _NEVER, "-cheri-codeptr-relocs"),
)


def _release(sysroot: Path) -> int:
    header = sysroot / "usr/include/sys/param.h"
    try:
        found = re.search(rb"^#\s*define\s+__CheriBSD_version\s+(\d{8})", header.read_bytes(), re.M)
    except OSError as error:
        raise InputError(
            f"{header}: {error.strerror}. Name the board's files with sysroot="
        ) from None
    if not found:
        raise InputError(f"{sysroot} is not CheriBSD's: its sys/param.h has no __CheriBSD_version")
    return int(found[1])


def sdk_compiler(sdk: str, sysroot: str | None, machine: str) -> str:
    """`machine` is what `uname -p` says on the board."""
    family = "riscv64" if machine.startswith("riscv") else "morello"
    system = "purecap" if machine.endswith("c") else "hybrid"
    tools = Path(sdk).expanduser().absolute() / "bin"
    if not (tools / "clang").is_file():
        raise InputError(f"{sdk} is no SDK: it has no bin/clang")
    # A purecap system has the libraries of hybrid programs too.
    own, purecap = (tools.parent.parent / f"rootfs-{family}-{abi}" for abi in (system, "purecap"))
    root = Path(sysroot).expanduser().absolute() if sysroot else own if own.is_dir() else purecap
    release = _release(root)
    native = _TARGETS[family].format(_ABIS[family][system]).split()
    words = [str(tools / "clang"), "-target", *native, f"--sysroot={root}", f"-B{tools}"]
    for first, last, flags in _CONVENTIONS:
        if family == "morello" and first <= release < last:
            words += flags.split()
    return shlex.join(words)
