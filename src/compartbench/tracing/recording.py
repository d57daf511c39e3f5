"""Traces a command on this machine."""

import os
import platform
import shlex
import shutil
import signal
import stat
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from compartbench.errors import DiskFullError, InputError, MeasurementError
from compartbench.interfaces.values import Description
from compartbench.results.crossings import Trace
from compartbench.results.model import Fact
from compartbench.scratch import scratch_folder
from compartbench.targets.host import fact_commands, facts_from
from compartbench.tracing import tally
from compartbench.tracing.sizes import copying_cost, size_flag
from compartbench.tracing.tracer import FLAGS, SOURCES, tally_build, tracer_environment
from compartbench.tracing.watching import run_to_end
from compartbench.units import show_seconds


def local_shell(script: str) -> str:
    # On its input, since a list of libraries can be too long for one argument.
    done = subprocess.run(["/bin/sh"], input=script.encode(), capture_output=True)
    return done.stdout.decode(errors="replace")


def local_facts() -> list[Fact]:
    asked = fact_commands(platform.system())
    return facts_from(asked, map(local_shell, asked.values()))


@dataclass(frozen=True)
class Tracer:
    """The built tracer, for programs of one architecture."""

    folder: Path
    architecture: str

    def tally(self, *arguments: object) -> str:
        command = [str(self.folder / "tally"), *map(str, arguments)]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        # The counters are a sparse file, and to touch a page that gets no room is SIGBUS.
        if done.returncode == -signal.SIGBUS:
            raise DiskFullError(self.folder.parent)
        if done.returncode:
            raise MeasurementError(f"cannot keep the counters: {done.stderr.strip()}")
        return done.stdout

    def new_arena(self) -> Path:
        """Open to any user that the program may become, under a name that no other can guess."""
        path = self.folder / f"counts-{os.urandom(12).hex()}"
        self.tally("create", path)
        return path

    def launch(
        self, argv: Sequence[str], environment: Mapping[str, str], arena: Path, **ours: str
    ) -> tuple[list[str], dict[str, str]]:
        """The command line and environment that run `argv` with the tracer preloaded."""
        preloads = [str(self.folder / "tracer.so"), *filter(None, [environment.get("LD_PRELOAD")])]
        ours |= tracer_environment(":".join(preloads), str(arena))
        # AddressSanitizer refuses to start behind any other preloaded library.
        ours["ASAN_OPTIONS"] = f"verify_asan_link_order=0:{environment.get('ASAN_OPTIONS', '')}"
        if self.architecture == platform.machine():
            return list(argv), {**environment, **ours}
        settings = [word for name, value in ours.items() for word in ("-E", f"{name}={value}")]
        libraries = {"QEMU_LD_PREFIX": f"/usr/{self.architecture}-linux-gnu"}
        return [f"qemu-{self.architecture}", *settings, *argv], {**libraries, **environment}


def _place_for_tracer() -> str:
    """LD_PRELOAD cannot hold every path, and a daemon that drops its rights must still reach it."""
    place = Path(tempfile.gettempdir()).resolve()
    is_open = all(each.stat().st_mode & stat.S_IXOTH for each in (place, *place.parents))
    return str(place) if is_open and not set(" :,") & set(str(place)) else "/tmp"


@contextmanager
def built_tracer(architecture: str, described: Sequence[Description] = ()) -> Iterator[Tracer]:
    if platform.system() != "Linux":
        raise MeasurementError("the tracer needs Linux. On CheriBSD, import a kdump trace.")
    own = shlex.split(os.environ.get("CC") or "cc")
    is_own = architecture == platform.machine()
    compiler = own if is_own else [f"{architecture}-linux-gnu-gcc"]
    for tool in [own[0]] if is_own else [own[0], compiler[0], f"qemu-{architecture}"]:
        if not shutil.which(tool):
            raise MeasurementError(f"tracing an {architecture} program here needs {tool}")
    with scratch_folder(_place_for_tracer()) as folder:
        folder.chmod(0o711)
        for command in (
            [*compiler, "-O2", *FLAGS, size_flag(described), "-o", folder / "tracer.so", *SOURCES],
            [*own, *tally_build(str(folder / "tally"))],
        ):
            words = ["env", f"TMPDIR={folder}", *map(str, command)]
            done = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, text=True)
            if "No space left on device" in done.stderr:
                raise DiskFullError(folder.parent)
            if done.returncode:
                raise MeasurementError(f"cannot build the tracer:\n{done.stderr.strip()[:2000]}")
        (folder / "tracer.so").chmod(0o755)
        yield Tracer(folder, architecture)


def find_program(name: str) -> str:
    program = shutil.which(name)
    if not program:
        cause = "is not executable" if Path(name).is_file() else "was not found"
        raise InputError(f"the command '{name[:200]}' {cause}")
    return program


def architecture_of(program: str) -> str:
    """Scripts, and programs that we have no tracer for, are left to this machine."""
    architecture, loader = tally.inspect_program(program) or ("", "")
    return architecture if architecture and loader else platform.machine()


def _given_environment() -> dict[str, str]:
    """As the shell gave it, without what Python and we have set since."""
    entries = os.fsdecode(Path("/proc/self/environ").read_bytes()).split("\0")
    return {name: value for name, _, value in (e.partition("=") for e in entries) if name}


def record(
    tracer: Tracer,
    argv: Sequence[str],
    *,
    skip_loading: bool = False,
    skip_seconds: float | None = None,
    stop_seconds: float | None = None,
) -> tuple[Trace, int]:
    """The trace and the command's exit status."""
    program, arena = find_program(argv[0]), tracer.new_arena()
    ours = {"COMPARTBENCH_SKIP_LOADING": "1"} if skip_loading else {}
    is_emulated = tracer.architecture != platform.machine()
    words = [program, *argv[1:]] if is_emulated else argv
    command, environment = tracer.launch(words, _given_environment(), arena, **ours)
    try:
        ending = run_to_end(
            command,
            find_program(command[0]),
            environment,
            lambda: tracer.tally("read", arena),
            skip_seconds,
            stop_seconds,
        )
    except OSError as error:
        raise InputError(f"cannot run '{argv[0]}': {error.strerror}") from None
    entries = tally.parse_tally(tracer.tally("read", arena))
    entries["exec", "followed", str(Path.cwd()), program, ""] = 0
    marks = ending.marks
    before = tally.parse_tally(marks[-1] if marks else "")
    trace = tally.assemble(entries, before, local_shell, tracer.architecture, shlex.join(argv))
    if marks:
        is_timed = skip_seconds is not None and len(marks) == 1
        trace.left_out = (
            f"the first {show_seconds(skip_seconds or 0)}" if is_timed else "all before SIGUSR1"
        )
    elif skip_loading:
        trace.left_out = "the loading of each program"
    # An emulator's time says nothing about the machine that it emulates.
    if not is_emulated:
        trace.cpu = tally.program_time(ending.cpu, entries, before)
        trace.system_call_pairs = list(map(float, tracer.tally("cost").split()))
        trace.byte_cost = copying_cost()
    return trace, ending.status
