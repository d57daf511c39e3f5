"""Fetches signed Debian packages, with an apt set-up of our own in one folder."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from compartbench.errors import InputError, MeasurementError
from compartbench.targets.qemu.tools import run

SUITE = "trixie"
DEFAULT_MIRROR = "http://deb.debian.org/debian"
KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
MIRROR_VARIABLE = "COMPARTBENCH_DEBIAN_MIRROR"


def mirror() -> str:
    """The user's choice, or else the Debian mirror that this machine's apt uses."""
    if chosen := os.environ.get(MIRROR_VARIABLE, "").strip():
        if not re.fullmatch(r"[a-z+]+:\S+", chosen):
            raise InputError(f"{MIRROR_VARIABLE}: '{chosen}' is no address like {DEFAULT_MIRROR}")
        return chosen
    listing = ["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian"]
    return next(iter(run("read apt's sources", listing, Path("/")).split()), DEFAULT_MIRROR)


class Archive:
    """Proxies and credentials still come from the machine's apt.conf.d; its hooks do not run."""

    def __init__(
        self, folder: Path, architecture: str, kinds: Sequence[str] = ("deb",), suite: str = SUITE
    ) -> None:
        """`kinds` are the indexes to read: "deb" for packages, and "deb-src" for their source."""
        if not KEYRING.is_file():
            raise MeasurementError(
                "a download from Debian needs its signing keys: apt install debian-archive-keyring"
            )
        self.folder = folder
        self.architecture = architecture
        self.mirror = mirror()
        for part in ("parts", "state/lists/partial", "cache/archives/partial"):
            (folder / part).mkdir(parents=True)
        (folder / "state/status").touch()
        sources = f"[signed-by={KEYRING}] {self.mirror} {suite} main"
        (folder / "sources.list").write_text("".join(f"{kind} {sources}\n" for kind in kinds))
        hooks = ("Pre-Invoke", "Post-Invoke", "Post-Invoke-Success")
        cleared = [*(f"APT::Update::{hook}" for hook in hooks), "APT::Architectures"]
        cleared += ["APT::Default-Release", "Acquire::IndexTargets::deb::DEP-11", "AptCli::Hooks"]
        (folder / "apt.conf").write_text("".join(f"#clear {name};\n" for name in cleared))
        self._apt(f"read the index of {self.mirror}", "apt-get", "update", "--error-on=any")

    def _apt(self, purpose: str, program: str, *words: str, into: Path | None = None) -> str:
        options = {
            "Dir::Etc::SourceList": self.folder / "sources.list",
            "Dir::Etc::SourceParts": self.folder / "parts",
            "Dir::Etc::Preferences": self.folder / "preferences",
            "Dir::Etc::PreferencesParts": self.folder / "parts",
            "Dir::State": self.folder / "state",
            "Dir::State::status": self.folder / "state/status",
            "Dir::Cache": self.folder / "cache",
            "Dir::Cache::pkgcache": "packages.bin",
            "Dir::Log": self.folder,
            "APT::Architecture": self.architecture,
            "APT::Architectures::": self.architecture,
            "APT::Install-Recommends": "false",
            "APT::Get::AllowUnauthenticated": "false",
            "Acquire::AllowInsecureRepositories": "false",
            "Acquire::Languages": "none",
        }
        settings = [f"-o{name}={value}" for name, value in options.items()]
        command = [program, "-c", str(self.folder / "apt.conf"), *settings, *words]
        return run(purpose, command, into or self.folder)

    def dependency_of(self, package: str) -> str:
        listing = self._apt(f"look up {package}", "apt-cache", "depends", package)
        found = re.search(r"Depends: (\S+)", listing)
        if not found:
            raise MeasurementError(f"{package} depends on nothing in Debian's {SUITE}")
        return found[1]

    def _download(self, name: str, *words: str) -> Path:
        into = self.folder / name
        into.mkdir(parents=True)
        self._apt(f"download from {self.mirror}", "apt-get", *words, into=into)
        return into

    def packages(self, *names: str) -> list[Path]:
        return sorted(self._download("packages", "download", *names).glob("*.deb"))

    def packages_with_dependencies(self, *names: str) -> list[Path]:
        self._download("unused", "install", "--yes", "--download-only", *names)
        return sorted(self.folder.glob("cache/archives/*.deb"))

    def source(self, name: str) -> Path:
        folder = self._download(f"source/{name}", "source", "--download-only", name)
        return next(folder.glob("*.dsc"))
