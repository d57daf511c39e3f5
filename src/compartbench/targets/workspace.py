"""A private directory on a target, with a supervisor in it, removed however we end."""

import io
import os
import re
import shlex
import signal
import tarfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from types import TracebackType
from typing import IO, Self, cast

from compartbench.definitions import PACKAGE
from compartbench.errors import DiskFullError, MeasurementError
from compartbench.targets.base import LocalTarget, Target, TargetLostError
from compartbench.targets.supervisor import Supervisor, hang_up
from compartbench.targets.trial import Trial, TrialResult, script_trial

NATIVE = PACKAGE / "native"
CANARY = "private/canary"
# A killed compiler leaves its temporary files, so they must go with the workspace.
_OWN_TMPDIR = 'export TMPDIR="$PWD/src"'
# No supervisor can stop the first compiler, so the keeper is told its process group.
_WHILE_BUILDING = "trap 'rm -f building' EXIT && echo $$ > building"

# Scripts in undo/ take back what was changed outside the workspace.
TIDY = """
cd "$root" 2>/dev/null || exit 0
./supervisor --stop 2>/dev/null
for undo in undo/*; do [ -f "$undo" ] && sh "$undo"; done
cd /; chmod -R u+rwx "$root"; rm -rf "$root" || { sleep 1; rm -rf "$root"; }
"""
# This shell outlives a killed controller: the end of its input is its signal to clean up.
# The workspace must lie outside every path that the access profile grants. Its path must have
# no space or colon, since LD_PRELOAD cannot hold those.
_KEEPER = """
trap '' HUP INT PIPE
for base in "${TMPDIR:-/tmp}" /tmp /var/tmp /dev/shm; do
  base=$(cd "$base" 2>/dev/null && pwd -P) || continue
  case $base in *[[:space:]:]*) continue;; esac
  for granted in "$@"; do case "$base/" in "${granted%/}"/*) continue 2;; esac; done
  root=$(mktemp -d "$base/compartbench-XXXXXXXX") && break
done
[ -n "$root" ] || { echo "no temporary directory outside the access profile" >&2; exit 1; }
chmod 711 "$root"; echo "@cb $root"; exec >/dev/null
cat
kill -s KILL -- "-$(cat "$root/building")" 2>/dev/null && sleep 0.1
"""


def _archive(files: Mapping[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=tarfile.GNU_FORMAT) as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode, entry.mtime = len(content), 0o755, 1_000_000_000
            archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


def remove_workspace(target: Target, root: str) -> None:
    """For one whose keeper went down with the target, or is stuck behind a dead link."""
    if re.fullmatch(r"/.*/compartbench-\w{8}", root):
        with target.spawn(f'root={shlex.quote(root)}; [ -O "$root" ] || exit 0{TIDY}') as process:
            process.communicate()


class Workspace:
    def __init__(self, target: Target, compiler: str, granted: Sequence[str] = ()) -> None:
        self.target = target
        self._lanes: list[Supervisor] = []
        self._open_lanes = ExitStack()
        self._sent: dict[str, int] = {}
        self._delivered: dict[Path, int] = {}
        # Where the compiler runs: here, or in a second workspace on the controller.
        self.builder = self
        self._keeper = target.spawn(f"set -- {shlex.join(granted)}\n{_KEEPER}{TIDY}")
        try:
            self.root = target.last_root = self._await_root()
            if target.cross_compiler:
                self.builder = Workspace(LocalTarget(), os.environ.get("CC", "cc"))
            self._install_supervisor(compiler)
        except BaseException:
            self.close()
            raise

    def _await_root(self) -> str:
        for line in cast(IO[bytes], self._keeper.stdout):
            if line.startswith(b"@cb "):
                return line[4:].decode().rstrip("\n")
        cause = cast(IO[bytes], self._keeper.stderr).read().decode(errors="replace").strip()
        raise TargetLostError(f"cannot make a workspace on {self.target.address}: {cause}")

    def _install_supervisor(self, compiler: str) -> None:
        files = {
            f"src/native/{path.relative_to(NATIVE)}": path.read_bytes()
            for path in sorted(NATIVE.rglob("*.[chS]"))
        }
        sources = "src/native/supervisor/*.c src/native/tree.c"
        build = f"{_WHILE_BUILDING} && {_OWN_TMPDIR} && {compiler} -O1 {sources} -o"
        ready = "chmod 711 private && mkdir -m 755 bin state && ./supervisor --stop"
        try:
            if self.builder is self:
                self.upload(files | {CANARY: b"canary\n"}, f"{build} supervisor && {ready}")
            else:
                self.builder.upload({}, f"{build} src/crossed")
                built = Path(self.builder.root, "src/crossed").read_bytes()
                self.upload({"supervisor": built, CANARY: b"canary\n"}, ready)
        except DiskFullError:
            raise
        except MeasurementError as error:
            remedy = "a C compiler (apt install build-essential; or set CC)"
            if self.target.is_remote:
                remedy = "a C compiler (pkg64 install llvm-base), or one here (?sdk=DIR or ?cc=...)"
            raise MeasurementError(
                f"cannot build for {self.target.address} with '{compiler}'. It needs {remedy}, "
                f"and a TMPDIR that can run programs.\n{error}"
            ) from None

    def _refuse_if_full(self, errors: str) -> None:
        if re.search("No space left on device|Dis[kc] quota exceeded", errors):
            raise DiskFullError(f"{Path(self.root).parent} on {self.target.address}")

    def _compile(self, scripts: Sequence[str], lanes: int) -> list[TrialResult]:
        results = self.run_scripts(scripts, lanes)
        for step in filter(None, (result.failed_step for result in results)):
            self._refuse_if_full(step.stderr)
        return results

    def upload(self, files: Mapping[str, bytes], then: str = "true") -> None:
        script = f"cd {shlex.quote(self.root)} && umask 022 && tar -xf - && {then}"
        with self.target.spawn(script) as process:
            try:
                errors = process.communicate(_archive(files))[1]
            except BaseException:
                # It has a session of its own, so Ctrl-C has not reached its compiler.
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                raise
        if process.returncode:
            self._refuse_if_full(errors.decode(errors="replace"))
            raise MeasurementError(errors.decode(errors="replace").strip()[-2000:])
        self._sent |= {name: hash(content) for name, content in files.items()}

    def build(
        self, files: Mapping[str, bytes], scripts: Sequence[str], lanes: int
    ) -> list[TrialResult]:
        """Runs scripts where the compiler is. What they write under bin/ ends up on the target."""
        builder = self.builder
        scripts = [f"{_OWN_TMPDIR}\n{script}" for script in scripts]
        unsent = {
            name: text for name, text in files.items() if builder._sent.get(name) != hash(text)
        }
        if unsent:
            builder.upload(unsent)
        if builder is self:
            return self._compile(scripts, lanes)
        scripts = [script.replace(self.root, builder.root) for script in scripts]
        results = builder._compile(scripts, os.cpu_count() or 1)
        made = (p for p in Path(builder.root, "bin").rglob("*") if p.is_file() and p.suffix != ".o")
        stamps = {path: path.stat().st_ctime_ns for path in made}
        if new := [path for path, _ in stamps.items() - self._delivered.items()]:
            self.upload({str(path.relative_to(builder.root)): path.read_bytes() for path in new})
        self._delivered = stamps
        return results

    def supervisor(self) -> Supervisor:
        return Supervisor(self.target, self.root)

    def run(self, trials: Sequence[Trial], lanes: int = 1) -> list[TrialResult]:
        """Runs trials in one trip. Several lanes suit only what uses no scratch directory."""
        lanes = min(lanes, len(trials), self.target.most_lanes)
        # Supervisors stay for the next call: to start one takes several trips over a link.
        while len(self._lanes) < lanes:
            self._lanes.append(self._open_lanes.enter_context(self.supervisor()))
        try:
            for lane in range(lanes):
                self._lanes[lane].send(trials[lane::lanes])
            results = [supervisor.receive().trials for supervisor in self._lanes[:lanes]]
        except BaseException:
            self._close_lanes()
            raise
        return [results[index % lanes][index // lanes] for index in range(len(trials))]

    def _close_lanes(self) -> None:
        self._lanes = []
        self._open_lanes.close()

    def run_scripts(self, scripts: Sequence[str], lanes: int = 1) -> list[TrialResult]:
        return self.run([script_trial(script) for script in scripts], lanes)

    def close(self) -> None:
        # The keeper stops all supervisors at once.
        hang_up(self._keeper)
        self._close_lanes()
        if self.builder is not self:
            self.builder.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: object, trace: TracebackType | None
    ) -> None:
        self.close()
