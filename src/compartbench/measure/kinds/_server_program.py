"""Finds or builds the server's binary for each wall."""

import shlex
from collections.abc import Sequence
from pathlib import PurePosixPath

from compartbench.batch import Batch
from compartbench.building.builder import Builder
from compartbench.building.installed import Installed
from compartbench.building.sources import files_for
from compartbench.building.user_program import UserProgram, build_variables
from compartbench.errors import MeasurementError
from compartbench.experiments.server import ServerExperiment
from compartbench.measure.kinds._server_setup import run_once
from compartbench.measure.kinds._user_program import with_program
from compartbench.measure.model import ReadyCell, WantedCell
from compartbench.mechanisms.template import fill, placeholders
from compartbench.results.model import CellKey
from compartbench.study.model import Study
from compartbench.targets.opened import OpenTarget


def _first_file(target: OpenTarget, candidates: Sequence[str]) -> str | None:
    search = 'for p; do [ -f "$p" ] && echo "$p" && break; done; true'
    (result,) = target.workspace.run_scripts([f"set -- {shlex.join(candidates)}; {search}"])
    return result.stdout.rstrip("\n") or None


def given_binary(target: OpenTarget, study: Study, mechanism: str, usual: str) -> str | None:
    """The study's `binary` for a mechanism lists files and folders, separated as in PATH.

    The server is the one with the usual name. A lone server takes a lone file of any name.
    """
    if not (listed := study.binary.get(mechanism)):
        return None
    here, name = target.working_directory(study.directory), PurePosixPath(usual).name
    places = [str(PurePosixPath(here, place)) for place in listed.split(":")]
    is_lone = len({entry.name for entry in study.experiments}) == len(places) == 1
    files = [place for place in places if is_lone or PurePosixPath(place).name == name]
    return _first_file(target, [*(f"{place}/{name}" for place in places), *files])


def _can_build(experiment: ServerExperiment, installed: Installed, values: dict[str, str]) -> bool:
    script, build = experiment.server.build, installed.mechanism.build
    if not script or not set(placeholders([script])) <= {*values, "built"}:
        return False
    heeds_compiler = not build.compiler or "$CC" in script
    return heeds_compiler and build.bind == "shared" and not build.finish


def _build(
    builder: Builder, experiment: ServerExperiment, installed: Installed, values: dict[str, str]
) -> str:
    """The folder that it was built in. Mechanisms with the same flags share one."""
    if sources := installed.mechanism.build.sources:
        builder.target.workspace.upload(files_for(sources))
    script, variables = experiment.server.build, build_variables(installed)
    return run_once(builder, experiment, "built", script, values, variables)


def _own_server(
    builder: Builder, experiment: ServerExperiment, installed: Installed, values: dict[str, str]
) -> str:
    """The path of the server that goes with a mechanism. A MeasurementError says why none does."""
    mechanism, usual = installed.mechanism, fill(str(experiment.server.command[0]), values)
    name, packages = PurePosixPath(usual).name, installed.packages
    if _can_build(experiment, installed, values):
        return f"{_build(builder, experiment, installed, values)}/{name}"
    if packages:
        if found := _first_file(
            builder.target, [f"{packages}/{d}/{name}" for d in ("sbin", "bin")]
        ):
            return found
        raise MeasurementError(f"there is no {name} in {packages}")
    if mechanism.rebuilds and not mechanism.needs_an_interface:
        raise MeasurementError(f"it needs {name} built for it")
    return usual


def with_server(
    builder: Builder,
    study: Study,
    experiment: ServerExperiment,
    cell: WantedCell,
    values: dict[str, str],
) -> Batch[ReadyCell[str], CellKey]:
    """The cell, with the path of the server's binary for its wall."""
    target, mechanism = builder.target, cell.wall.mechanism
    name, usual = mechanism.name, fill(str(experiment.server.command[0]), values)
    directory = target.working_directory(study.directory)
    # With a command in the study, `build` makes that.
    if name in study.build and not study.command:
        program = UserProgram(usual, directory, builds={name: study.build[name]})
        return with_program(builder, [cell], program)
    if name in study.binary:
        if not (path := given_binary(target, study, name, usual)):
            file = PurePosixPath(usual).name
            reason = f"there is no {file} in the binary given for it, {study.binary[name]}"
            return Batch(skipped={cell.key: reason})
    else:
        try:
            path = _own_server(builder, experiment, cell.wall.installed, values)
        except MeasurementError as error:
            if not mechanism.rebuilds:
                raise
            manager = mechanism.build.package_manager
            install = f"install it with {manager}, or " if manager else ""
            reason = target.hide_root(f"{error}: {install}give --binary {name}=PATH")
            return Batch(skipped={cell.key: reason})
    return with_program(builder, [cell], UserProgram(path, directory, {name: path}))
