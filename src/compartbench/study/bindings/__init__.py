"""Ways to join a library to a program. A mechanism names one of these modules as `bind`.

Each has `bind(job: Job) -> Bound`. All paths are relative to the workspace.
"""

from dataclasses import dataclass, field

from compartbench.experiments.model import Library
from compartbench.mechanisms.template import Values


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
