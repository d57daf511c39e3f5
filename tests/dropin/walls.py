"""Builds walls once, and runs many commands behind them."""

import os
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from compartbench.access.model import Profile
from compartbench.building.builder import Builder
from compartbench.building.install import install
from compartbench.confine.launch import confine
from compartbench.confine.library_walls import read_sighting
from compartbench.confine.wall import Wall
from compartbench.mechanisms.isolating import isolating
from compartbench.mechanisms.model import load_mechanism
from compartbench.targets.base import LocalTarget
from compartbench.targets.opened import open_target
from compartbench.targets.trial import Step

PROGRAMS = Path(__file__).parent / "programs"


def shell(script, folder, environment=None):
    return subprocess.run(
        ["/bin/sh", "-c", script],
        cwd=folder,
        env=os.environ | (environment or {}),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=600,
    )


def compile_c(folder, *arguments):
    compiler = os.environ.get("CC", "cc").split()
    subprocess.run([*compiler, *map(str, arguments)], cwd=folder, check=True)


@dataclass
class Walled:
    wall: Wall
    sighting: object = None

    @property
    def root(self):
        return self.wall.installed.target.root

    def environment(self):
        slot = self.wall.installed.target.slot
        Path(slot.scratch).mkdir(exist_ok=True)
        return dict(confine(self.wall, Step(["true"]), slot).step.environment)

    def run(self, script, folder):
        done = shell(script, folder, self.environment())
        self.sighting = read_sighting(self.wall, self.wall.installed.target.slot)
        return done

    def use(self, library):
        return next(each for each in self.sighting.uses if each.library == library)


@contextmanager
def walled(libraries, mechanism="library-process", **profile):
    with LocalTarget() as link, open_target(link) as target:
        chosen = isolating(load_mechanism(mechanism), list(map(str, libraries)))
        done = install(Builder(target), Profile(**profile), [chosen], {})
        assert done.ready, done.skipped
        yield Walled(Wall(done.ready[0]))
