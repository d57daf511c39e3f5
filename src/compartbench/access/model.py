"""The access profile, as a study asks for it and as it is enforced."""

from collections.abc import Collection
from typing import Annotated

from pydantic import AfterValidator, Field

from compartbench.access.layout import Layout
from compartbench.access.library import LibraryAccess
from compartbench.definitions import Definition, OneOrMore
from compartbench.mechanisms.template import Values

PATH_KEYS = ("read", "write", "create", "browse", "look", "run")
# Ends a path in `create`, or in `read` if they are read back: names that change from run to run.
NEW_NAMES = "/*"
MOST_PATHS = 5000


def _checked_path(path: str) -> str:
    if not 0 < len(path) <= 4096 or "\0" in path:
        raise ValueError("a path has 1 to 4,096 characters, and no NUL")
    return path


def _checked_call(call: str) -> str:
    name = call.strip().lower()
    if not (name.isascii() and name.replace("_", "").isalnum()):
        raise ValueError(f"'{call[:40]}' is not the name of a system call")
    return name


def _checked_variable(name: str) -> str:
    if not name or not name.isprintable() or "=" in name or name[0] == "-":
        raise ValueError(f"'{name.partition('=')[0][:40]}': give only the name of a variable")
    return name


Paths = Annotated[
    OneOrMore[Annotated[str, AfterValidator(_checked_path)]], Field(max_length=MOST_PATHS)
]
Calls = OneOrMore[Annotated[str, AfterValidator(_checked_call)]]
Variables = Annotated[
    OneOrMore[Annotated[str, AfterValidator(_checked_variable)]], Field(max_length=1000)
]


class _Rules(Definition):
    read: Paths = []
    write: Paths = []
    ports: OneOrMore[Annotated[int, Field(ge=1, le=65535)]] = []
    deny_calls: Calls = []
    create: Paths = []
    browse: Paths = []
    look: Paths = []
    # With none, any program that can be read.
    run: Paths = []
    # With none, any call that the mechanism does not refuse of itself.
    calls: Calls = []
    # None: all of the caller's.
    environment: Variables | None = None
    # Where `environment` is None: what a container gets besides the usual settings.
    pass_variables: Variables = []
    system_files: bool = True
    # Whether a command may read its working folder and its install prefix.
    working_folder: bool = True
    library: LibraryAccess = LibraryAccess()

    @property
    def is_exact(self) -> bool:
        """Whether it says more than folders to read and write, and so needs a `Layout`."""
        finer = self.create or self.browse or self.look or self.run or self.calls
        # A device is granted by a rule. Mounted over a namespace's own, it would not work.
        devices = any(p.startswith("/dev/") and not p.startswith("/dev/shm") for p in self.write)
        return bool(finer) or devices or not self.working_folder or not self.system_files

    @property
    def outputs(self) -> list[str]:
        """Those that are made empty if they are missing, since only what exists can be granted."""
        return [] if self.working_folder else [p for p in self.write if not p.startswith("/proc")]


class Profile(_Rules):
    """Everything is decided. Timings and probes run under the same one."""

    network: bool = False
    programs: bool = False
    layout: Layout | None = Field(default=None, exclude=True)

    def placeholders(self) -> Values:
        """Those that need no target. `read` and `write` also hold paths of the workspace."""
        return {
            **(self.layout or Layout()).placeholders(),
            "network": self.network,
            "any_port": self.network and not self.ports,
            "ports": [str(port) for port in self.ports] if self.network else [],
            "programs": self.programs,
            "deny_calls": "".join(f",SYS_{call}" for call in self.deny_calls),
        }


class Access(_Rules):
    """A study's `[access]` table. What is left unset is shut, unless a workload needs it."""

    network: bool | None = None
    programs: bool | None = None

    def decided(self, needs: Collection[str]) -> Profile:
        wanted = {
            "network": "network" in needs or bool(self.ports),
            "programs": "programs" in needs,
        }
        return Profile.model_validate(wanted | self.model_dump(exclude_none=True))
