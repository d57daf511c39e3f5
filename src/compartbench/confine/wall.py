"""A wall: a mechanism that has been shown to work on a target."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from compartbench.building.installed import Installed
from compartbench.mechanisms.model import Mechanism
from compartbench.mechanisms.template import expand, fill
from compartbench.results.model import MechanismInfo


def info_of(mechanism: Mechanism) -> MechanismInfo:
    shown = {"name", "description", "parent", "scope", "labels", "notes", "is_emulated"}
    return MechanismInfo(**mechanism.model_dump(include=shown))


@dataclass(frozen=True, eq=False)
class Wall:
    installed: Installed
    evidence: Sequence[str] = ()
    # What the proof's sights show with no mechanism.
    outside: Sequence[str] = ()
    # Whether its proof tells inside from outside.
    verified: bool = False
    # The sources of metrics that cannot be seen through it.
    unavailable: Sequence[str] = ()
    # Set where this is the baseline's wall under the control's name.
    control: Mechanism | None = None

    @property
    def name(self) -> str:
        return (self.control or self.mechanism).name

    @property
    def mechanism(self) -> Mechanism:
        return self.installed.mechanism

    @property
    def layers(self) -> Sequence[Installed]:
        """Outermost first. A mechanism that is no stack is its own only layer."""
        return self.installed.layers or [self.installed]

    @property
    def unconfined(self) -> "Wall":
        return Wall(self.installed.unconfined)

    @property
    def undefended(self) -> "Wall":
        """What its proof and its probes are compared with."""
        return Wall(self.installed.undefended)

    def info(self) -> MechanismInfo:
        installed, hide_root = self.installed, self.installed.target.hide_root
        variables, prefix, caveats = [], [], []
        for layer in self.layers:
            launch, values = layer.mechanism.launch, layer.values()
            variables += [fill(f"{name}={text}", values) for name, text in launch.env.items()]
            prefix += expand(launch.prefix, values)
            caveats.append(fill(layer.mechanism.caveat, values))
        found = {
            "verified": self.verified,
            "labels": [*self.mechanism.labels, *installed.labels],
            "notes": [*self.mechanism.notes, *installed.notes],
            "caveat": "; ".join(filter(None, caveats)),
            "evidence": list(self.evidence),
            "version": installed.version,
            "compiler": hide_root(shlex.join([*installed.compiler, *installed.flags])),
            "launcher": hide_root(installed.launcher_build),
            "launch": hide_root(shlex.join([*variables, *prefix])),
            "layers": [layer.name for layer in installed.layers],
            "unavailable": list(self.unavailable),
        }
        if self.control:
            found |= {"name": self.name, "description": self.control.description}
            found |= {"is_control": True, "parent": None, "notes": [], "caveat": ""}
        return info_of(self.mechanism).model_copy(update=found)
