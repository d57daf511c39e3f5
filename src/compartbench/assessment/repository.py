"""Reads trees out of a git repository, and changes nothing in it."""

import os
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from compartbench.errors import InputError, MeasurementError


@dataclass(frozen=True)
class Repository:
    """Paths are relative to `path`, which may be a folder inside the repository."""

    path: Path

    def _command(self, *arguments: str) -> list[str]:
        return ["git", "-C", str(self.path), *arguments]

    def _git(self, *arguments: str) -> str:
        """The output, which is empty where git answers no without a complaint."""
        done = subprocess.run(self._command(*arguments), capture_output=True)
        if done.returncode and done.stderr:
            complaint = os.fsdecode(done.stderr).strip().removeprefix("fatal: ")
            raise InputError(f"{self.path}: {complaint}")
        return os.fsdecode(done.stdout)

    def _commit(self, name: str) -> str:
        found = self._git("rev-parse", "-q", "--verify", "--end-of-options", f"{name}^{{commit}}")
        if not found:
            raise InputError(f"{self.path}: no commit, branch or tag is named '{name}'")
        return found.strip()

    def ends(self, span: str) -> tuple[str, str]:
        """The commits to compare. What BASE gained after PORT left it is no part of the port."""
        base, dots, port = span.replace("...", "..").partition("..")
        if not (base and dots):
            raise InputError(f"'{span}' is not a range: write BASE..PORT, as in v1.2..cheri")
        base, port = self._commit(base), self._commit(port or "HEAD")
        fork = self._git("merge-base", base, port).strip()
        if port != base and fork == port:
            raise InputError(f"{self.path}: in {span}, PORT is older than BASE. Swap them")
        return fork or base, port

    def files(self, commit: str) -> dict[str, str]:
        """The blob of each ordinary file: links and submodules are left out."""
        entries = (
            entry.partition("\t") for entry in self._git("ls-tree", "-rz", commit).split("\0")
        )
        return {path: about.split()[2] for about, _, path in entries if about.startswith("100")}

    def extract(self, blobs: Iterable[tuple[str, Path]]) -> None:
        """Unlike a checkout or an archive, this is not altered by the repository's attributes."""
        pipe = subprocess.PIPE
        with subprocess.Popen(self._command("cat-file", "--batch"), stdin=pipe, stdout=pipe) as git:
            assert git.stdin and git.stdout
            for blob, destination in blobs:
                git.stdin.write(f"{blob}\n".encode())
                git.stdin.flush()
                header = git.stdout.readline().split()
                if len(header) != 3:
                    raise MeasurementError(f"{self.path}: git cannot read the object {blob}")
                destination.parent.mkdir(parents=True, exist_ok=True)
                destination.write_bytes(git.stdout.read(int(header[2]) + 1)[:-1])
