"""What a process tree used, and what it tried and could not."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple


class Act(StrEnum):
    """Paths are absolute and as the program spelled them: links are not followed."""

    READ = "read"
    LIST = "list"
    # stat, access, readlink, chdir: the path must exist, but is not opened.
    LOOK = "look"
    # Comes with a look that does not follow a link: lstat, readlink.
    LOOK_AT_LINK = "look at link"
    WRITE = "write"
    # Opened with O_CREAT, which also works on a file that is there.
    CREATE = "create"
    # A name that must be new or is replaced: mkdir, O_EXCL, link, the target of a rename.
    MAKE = "make"
    REMOVE = "remove"
    RUN = "run"
    # The subject is a family and a type, such as "AF_INET SOCK_STREAM".
    SOCKET = "socket"
    # The subject is "HOST:PORT", a path, or "@NAME" for an abstract socket.
    BIND = "bind"
    CONNECT = "connect"
    # The subject is the name of a system call.
    CALL = "call"


class Use(NamedTuple):
    act: Act
    subject: str

    def __str__(self) -> str:
        return f"{self.act} {self.subject}"


@dataclass(frozen=True)
class Usage:
    # How often each worked, in the order of first use.
    worked: Mapping[Use, int] = field(default_factory=dict)
    # The names of the errors, such as EACCES, that each met. It may also have worked.
    failed: Mapping[Use, frozenset[str]] = field(default_factory=dict)
    # False if the program was never started, so that nothing was seen.
    began: bool = False
    # False if there were more distinct uses than are kept, or the tracer let go early.
    complete: bool = True
    # Whether a child went on working after the program's own end.
    leaves_children: bool = False
    # Whether a process that ignores SIGCHLD had a child, whose CPU time then reaches nobody.
    disowns_children: bool = False
    # The programs that never loaded the library that the step preloads.
    not_preloaded: tuple[str, ...] = ()

    def subjects(self, *acts: Act) -> list[str]:
        """Of those that worked."""
        return list(dict.fromkeys(use.subject for use in self.worked if use.act in acts))

    @property
    def calls(self) -> set[str]:
        """Every system call that was made, whatever it returned."""
        return {use.subject for use in (*self.worked, *self.failed) if use.act is Act.CALL}
