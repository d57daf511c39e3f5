import platform
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from support import need

from compartbench.tracing.recording import built_tracer

PROGRAMS = Path(__file__).parent / "programs"


class Bench:
    """Builds the small programs for one architecture, in a folder that any user can read."""

    def __init__(self, architecture, folder):
        self.architecture, self.folder = architecture, folder
        self.is_emulated = architecture != platform.machine()
        self.prefix = f"{architecture}-linux-gnu-" if self.is_emulated else ""
        self.library("libwork.so.1", "work.c", f"-Wl,--version-script={PROGRAMS}/work.map")

    def program(self, name, source, *flags, compiler=None):
        compiler = compiler or self.prefix + ("g++" if source.endswith(".cc") else "gcc")
        need(compiler)
        output = self.folder / name
        output.parent.mkdir(exist_ok=True)
        work = [] if source == "work.c" or "-static" in flags else [self.folder / "libwork.so.1"]
        command = [compiler, "-O2", "-o", output, PROGRAMS / source, *flags, *work]
        subprocess.run([*command, "-Wl,-rpath,$ORIGIN:$ORIGIN/plugins"], check=True)
        return str(output)

    def library(self, name, source, *flags):
        return self.program(
            name, source, "-shared", "-fPIC", f"-Wl,-soname,{Path(name).name}", *flags
        )


def _bench(architecture):
    if architecture != platform.machine():
        need(f"qemu-{architecture}", f"{architecture}-linux-gnu-gcc")
    with tempfile.TemporaryDirectory() as name, built_tracer(architecture) as tracer:
        Path(name).chmod(0o755)
        bench = Bench(architecture, Path(name))
        bench.tracer = tracer
        bench.emulator = shutil.which(f"qemu-{architecture}") if bench.is_emulated else None
        yield bench


@pytest.fixture(scope="session")
def native():
    yield from _bench(platform.machine())


@pytest.fixture(scope="session")
def other():
    yield from _bench("aarch64" if platform.machine() == "x86_64" else "x86_64")


@pytest.fixture(params=["native", "other"])
def bench(request):
    return request.getfixturevalue(request.param)
