"""Installs the stand-in CheriBSD programs of cheribsd/."""

import shutil
import subprocess
from pathlib import Path

from elftools.elf.elffile import ELFFile

SOURCE = Path(__file__).with_name("cheribsd")


def install(folder):
    shutil.copytree(SOURCE, folder, dirs_exist_ok=True)
    folder.chmod(0o755)
    (folder / "real-cc").symlink_to(shutil.which("cc"))
    with Path("/bin/sh").open("rb") as file:
        (interpreter,) = ELFFile(file).iter_segments("PT_INTERP")
        (folder / "ld-elf-c18n.so.1").symlink_to(interpreter.get_interp_name())
    for benchmark, abi in enumerate(("purecap", "benchmark")):
        flags = ["-O1", "-fPIC", "-c", f"-DBENCHMARK={benchmark}", "-o", f"{abi}.o"]
        subprocess.run(["cc", *flags, "runtime.c"], cwd=folder, check=True)
    return folder
