"""What a library behind a wall of its own may use: a profile's `[library]` table."""

from typing import Annotated

from pydantic import Field

from compartbench.definitions import Definition, OneOrMore

Paths = Annotated[
    OneOrMore[Annotated[str, Field(pattern=r"^[^\x00]+$", max_length=4096)]], Field(max_length=1000)
]


class LibraryAccess(Definition):
    """It gets nothing of what the rest of the profile grants the program."""

    read: Paths = []
    write: Paths = []
    network: bool = False
    programs: bool = False
