"""Installs the stand-in CheriBSD programs of cheribsd/."""

import shutil
import struct
import subprocess
from pathlib import Path

from elftools.elf.elffile import ELFFile

SOURCE = Path(__file__).with_name("cheribsd")
BENCHMARK_NOTE = struct.pack("<3I8sI", 6, 4, 0x80000000, b"CHERI", 1)


def install(folder):
    shutil.copytree(SOURCE, folder, dirs_exist_ok=True)
    folder.chmod(0o755)
    (folder / "real-cc").symlink_to(shutil.which("cc"))
    with Path("/bin/sh").open("rb") as file:
        (interpreter,) = ELFFile(file).iter_segments("PT_INTERP")
        (folder / "ld-elf-c18n.so.1").symlink_to(interpreter.get_interp_name())
    servers = folder / "for-servers"
    servers.mkdir()
    shutil.copy(folder / "cc", servers)
    (servers / "real-cc").symlink_to(shutil.which("c++") or "c++")
    for benchmark, abi in enumerate(("purecap", "benchmark")):
        flags = ["-O1", "-fPIC", "-c", f"-DBENCHMARK={benchmark}"]
        for source, place in (("runtime.c", folder), ("server_runtime.c", servers)):
            subprocess.run(["cc", *flags, "-o", place / f"{abi}.o", source], cwd=folder, check=True)
    return folder


def install_nginx(folder, localbase):
    """Debian's nginx as the hybrid package and, with the marks of that ABI, the benchmark one."""
    hybrid, benchmark = (Path(f"{localbase}{abi}/sbin/nginx") for abi in ("64", "64cb"))
    for path in (hybrid, benchmark):
        path.parent.mkdir(parents=True)
        shutil.copy(shutil.which("nginx"), path)
    runtime = benchmark.with_name("runtime.so")
    link = ["-shared", "-o", runtime, folder / "for-servers/benchmark.o"]
    subprocess.run([folder / "real-cc", *link], check=True)
    subprocess.run(["patchelf", "--add-needed", runtime, benchmark], check=True)
    with benchmark.open("r+b") as file:
        tag = ELFFile(file).get_section_by_name(".note.ABI-tag")
        file.seek(tag["sh_offset"])
        file.write(BENCHMARK_NOTE.ljust(tag["sh_size"], b"\0"))
        file.seek(50)  # bit 16 of e_flags
        file.write(b"\1")
