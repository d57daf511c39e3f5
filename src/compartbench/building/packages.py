"""Finds the outside code that a workload's library is built from: Debian's source, or a user's."""

from pathlib import Path

from compartbench.building.sources import digest
from compartbench.errors import InputError, MeasurementError
from compartbench.experiments.model import AnyWorkload, Package
from compartbench.experiments.params import Params
from compartbench.targets.qemu.archive import SUITE, Archive
from compartbench.targets.qemu.cache import cached
from compartbench.targets.qemu.tools import require, run

SOURCE_PARAMETER = "source"
_TO_FETCH = {"apt-get": "apt", "dpkg-source": "dpkg-dev"}


def _from_debian(package: Package) -> tuple[Path, str]:
    def build(work: Path, into: Path) -> list[Path]:
        require(f"the source of {package.debian}", _TO_FETCH | package.tools)
        source = Archive(work / "apt", "amd64", ["deb-src"]).source(package.debian)
        run(f"unpack {source.name}", ["dpkg-source", "-x", source, "tree"], work)
        run(f"prepare {source.name}", ["/bin/sh", "-ec", package.prepare], work / "tree")
        for name in package.files:
            (work / "tree" / name).rename(into / name)
        return [source]

    name = f"source-{package.debian}-{SUITE}-{digest(package.prepare, package.files)}"
    entry = cached(name, f"the source of {package.debian}", package.megabytes, build)
    return entry.folder, f"Debian's {package.debian} {entry.versions[package.debian]}"


def _from_user(package: Package, folder: Path, option: str) -> tuple[Path, str]:
    if not folder.is_dir():
        raise InputError(f"{option}: {folder} is not a folder")
    if missing := [name for name in package.files if not (folder / name).is_file()]:
        raise InputError(f"{option}: {folder} lacks {', '.join(missing)}")
    return folder.resolve(), str(folder.resolve())


def with_packages(workload: AnyWorkload, params: Params) -> AnyWorkload:
    """The workload, with each package's folder and origin. A MeasurementError says why not."""
    libraries, option = dict(workload.libraries), f"{workload.name}.{SOURCE_PARAMETER}"
    for name, library in workload.libraries.items():
        if not (package := library.package):
            continue
        try:
            if own := params.get(SOURCE_PARAMETER):
                folder, origin = _from_user(package, Path(str(own)).expanduser(), option)
            else:
                folder, origin = _from_debian(package)
        except MeasurementError as error:
            cause = " ".join(str(error).splitlines()[:2]).rstrip(".")
            if SOURCE_PARAMETER in workload.params:
                cause += f". To use a source of your own, add --param {option}=FOLDER"
            raise MeasurementError(cause) from None
        found = package.model_copy(update={"folder": folder, "origin": origin})
        libraries[name] = library.model_copy(update={"package": found})
    return workload.model_copy(update={"libraries": libraries})
