"""Runs the user's command once, inside the wall that `run` would measure."""

import os
import shlex
from collections.abc import Callable
from dataclasses import replace

from compartbench.building.builder import Builder
from compartbench.building.user_program import user_program
from compartbench.confine.fitting import fit_program
from compartbench.confine.launch import compose, confine
from compartbench.confine.library_walls import read_sighting
from compartbench.confine.wall import Wall
from compartbench.errors import InputError, MeasurementError
from compartbench.measure.library_use import cautions_of
from compartbench.results.model import Caution
from compartbench.runner.foreground import run_in_foreground
from compartbench.runner.preparing import final_profile, open_for, raise_walls
from compartbench.study.model import Study
from compartbench.study.plan import Plan, make_plan
from compartbench.targets.base import LocalTarget
from compartbench.targets.trial import Step, Trial


def _proven_wall(builder: Builder, plan: Plan, warn: Callable[[Caution], None]) -> Wall:
    profile, _ = final_profile(builder, plan)
    named = [mechanism for mechanism in plan.mechanisms if mechanism.name in plan.named]
    walls = raise_walls(builder, replace(plan, mechanisms=named, experiments=[]), profile)
    if walls.skipped:
        name, reason = next(iter(walls.skipped.items()))
        raise MeasurementError(f"{name} cannot run: {reason}")
    for caution in walls.cautions:
        warn(caution)
    wall = walls.ready[0]
    if wall.mechanism.is_emulated:
        warn(Caution(code="emulated", message=f"{wall.name} is emulated on this machine."))
    return wall


def run_once(study: Study, warn: Callable[[Caution], None]) -> int:
    """Gives the exit status, or minus the signal. Unless the wall is proven, nothing starts."""
    plan = make_plan(study)
    if len(plan.named) != 1:
        raise InputError("exec takes one mechanism, or one stack such as bubblewrap+seccomp")
    with LocalTarget() as link, open_for(plan, link) as target:
        builder, program = Builder(target), user_program(target, study)
        wall = _proven_wall(builder, plan, warn)
        fitted = fit_program(builder, [wall], program)
        if reason := fitted.skipped.get(wall.name):
            raise MeasurementError(f"{wall.name} cannot run this command: {reason}")
        for caution in fitted.cautions:
            warn(caution)

        step = Step([fitted.ready[0].path, *study.command[1:]], program.directory)
        confined = confine(wall, step, target.slot)
        files = compose([confined], target.slot, wall.name, study.timeout).fresh
        target.workspace.run([Trial([Step(["/bin/sh", "-c", ":"])], files)])
        if confined.cleanup:
            undo = "\n".join(shlex.join(each.argv) for each in confined.cleanup)
            target.workspace.upload({"undo/command": os.fsencode(undo)})
        launchers = [
            layer.placeholders[name]
            for layer in wall.layers
            for name in (*layer.mechanism.tools, "launcher")
            if name in layer.placeholders
        ]
        new_session = any(layer.mechanism.launch.new_session for layer in wall.layers)
        try:
            return run_in_foreground(confined.step, launchers, new_session)
        finally:
            for caution in cautions_of(read_sighting(wall, target.slot), wall.name):
                warn(caution)
