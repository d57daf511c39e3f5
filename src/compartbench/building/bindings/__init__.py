"""Ways to join a library to a program. A mechanism names one of these modules as `bind`.

Each has `bind(job: Job) -> Bound`. All paths are relative to the workspace. A module may also have
`set_up(site, setup)`, which may set the mechanism's `problem`, and `refusal(name, library)`, which
says why it cannot bind a library.
"""

from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType

from compartbench.experiments.model import Library
from compartbench.mechanisms.template import Values
from compartbench.plugins import module_in
from compartbench.study.site import Setup, Site


@dataclass(frozen=True)
class Job:
    name: str
    library: Library
    sources: list[str]
    # Where the program and all that belongs to it is built. libNAME.h is there already.
    folder: str
    # The compiler, and apart from it the flags that every file of the program gets.
    compiler: list[str]
    flags: list[str]
    values: Values
    site: Site
    setup: Setup
    # The sources where they lie on the controller.
    origins: list[Path]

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


def binding_of(setup: Setup) -> ModuleType:
    return module_in(__name__, setup.mechanism.build.bind, "binding")


def set_up_binding(site: Site, setup: Setup) -> None:
    if not setup.problem and hasattr(binding := binding_of(setup), "set_up"):
        binding.set_up(site, setup)
