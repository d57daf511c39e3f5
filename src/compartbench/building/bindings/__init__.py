"""Ways to join a library to a program. A mechanism names one of these modules as `bind`.

Each has `bind(job: Job) -> Bound`. All paths are relative to the workspace. A module may also have
`set_up(installed)`, which gives a `Batch` of that one mechanism, and `refusal(name, library)`,
which says why it cannot bind a library.
"""

from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType

from compartbench.batch import Batch
from compartbench.building.builder import Builder
from compartbench.building.installed import Installed
from compartbench.building.sources import on_target
from compartbench.experiments.model import Library
from compartbench.mechanisms.model import Mechanism
from compartbench.plugins import module_in


@dataclass(frozen=True)
class Job:
    name: str
    library: Library
    # The library's sources, where they lie on the controller.
    origins: list[Path]
    # Where the program and all that belongs to it is built. libNAME.h is there already.
    folder: str
    # What every file of the program gets.
    flags: list[str]
    installed: Installed
    builder: Builder

    @property
    def sources(self) -> list[str]:
        return list(map(on_target, self.origins))

    @property
    def compiler(self) -> list[str]:
        return self.installed.compiler

    def path(self, pattern: str) -> str:
        return f"{self.folder}/{pattern.format(self.name)}"


@dataclass(frozen=True)
class Bound:
    # Generated sources, by path.
    files: dict[str, str] = field(default_factory=dict)
    # Run before the program is linked.
    commands: list[list[str]] = field(default_factory=list)
    # Added to the command that compiles and links the program.
    link: list[str] = field(default_factory=list)
    # Why the library could not be built, if the binding has tried that itself.
    problem: str | None = None


def binding_of(mechanism: Mechanism) -> ModuleType:
    return module_in(__name__, mechanism.build.bind, "binding")


def set_up_binding(installed: Installed) -> Batch[Installed, str]:
    set_up = getattr(binding_of(installed.mechanism), "set_up", None)
    return set_up(installed) if set_up else Batch([installed])


def refusal_of(mechanism: Mechanism, name: str, library: Library) -> str | None:
    refusal = getattr(binding_of(mechanism), "refusal", None)
    return refusal(name, library) if refusal else None
