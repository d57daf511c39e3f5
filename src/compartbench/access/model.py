"""The access profile, as a study asks for it and as it is enforced."""

from collections.abc import Collection
from typing import Annotated

from pydantic import Field

from compartbench.definitions import Definition, OneOrMore
from compartbench.mechanisms.template import Values


class _Rules(Definition):
    read: OneOrMore[str] = []
    write: OneOrMore[str] = []
    ports: OneOrMore[Annotated[int, Field(ge=1, le=65535)]] = []
    deny_calls: OneOrMore[Annotated[str, Field(pattern=r"^[a-z0-9_]+$")]] = []


class Profile(_Rules):
    """Everything is decided. Timings and probes run under the same one."""

    network: bool = False
    programs: bool = False

    def placeholders(self) -> Values:
        """Those that need no target. `read` and `write` also hold paths of the workspace."""
        return {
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
