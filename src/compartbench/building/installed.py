"""A mechanism as it is set up on one target, under one access profile."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from compartbench.access.layout import Layout
from compartbench.access.model import Profile
from compartbench.access.mounts import roughly_readable
from compartbench.access.top_folders import by_top_folder
from compartbench.mechanisms.defending import joined_build, switched_off
from compartbench.mechanisms.model import UNCONFINED, Launch, Mechanism
from compartbench.mechanisms.template import Values, expand, fill, placeholders
from compartbench.targets.opened import OpenTarget, Slot
from compartbench.targets.workspace import CANARY


def common_flags(optimise: str | None) -> list[str]:
    # Fused multiply-add would change the checksum of floating-point work between architectures.
    return [f"-O{optimise or 2}", "-std=gnu11", "-ffp-contract=off"]


@dataclass(frozen=True, eq=False)
class Installed:
    mechanism: Mechanism
    target: OpenTarget
    profile: Profile
    # Its own tools, settings and launcher.
    placeholders: Mapping[str, str] = field(default_factory=dict)
    version: str = ""
    # Beyond those in its file.
    labels: Sequence[str] = ()
    notes: Sequence[str] = ()
    launcher_build: str = ""
    # The tools that lie on the controller, and so must be copied to the target.
    our_files: Sequence[str] = ()
    # Of a stack, outermost first, each with its own placeholders.
    layers: Sequence["Installed"] = ()

    @property
    def name(self) -> str:
        return self.mechanism.name

    @property
    def unconfined(self) -> "Installed":
        """No mechanism at all, in the same place."""
        return Installed(UNCONFINED, self.target, self.profile)

    @property
    def undefended(self) -> "Installed":
        """As `unconfined`, but built and emulated as for its defences, with those off."""
        layers = [each for each in self.layers or [self] if each.mechanism.defence]
        if not layers:
            return self.unconfined
        off = [switched_off(layer.mechanism) for layer in layers]
        launch = Launch(prefix=[word for each in off for word in each.launch.prefix])
        plain = UNCONFINED.model_copy(update={"build": joined_build(off), "launch": launch})
        return replace(self.unconfined, mechanism=plain, placeholders=_placeholders_of(layers))

    def knowing(self, placeholders: Mapping[str, str]) -> "Installed":
        return replace(self, placeholders={**self.placeholders, **placeholders})

    @cached_property
    def _rough_layout(self) -> Layout | None:
        """The profile's, for a mechanism whose file knows only paths to read and to write."""
        known = set(placeholders(self.mechanism.launch.prefix))
        is_fine = self.mechanism.launch.oci or known & {"links", "rule_read"}
        return None if is_fine or not known & {"read", "inner_paths"} else self.profile.layout

    def readable(self) -> list[str]:
        system, own = self.target.host.system_paths, (self.profile.layout or self.profile).read
        if rough := self._rough_layout:
            own = roughly_readable(rough, system)
        elif not self.profile.system_files:
            system = []
        return [*system, f"{self.target.root}/bin", *own]

    def writable(self, slot: Slot) -> list[str]:
        shared = self._rough_layout.shared_folders if self._rough_layout else ()
        return [slot.scratch, *shared, *(self.profile.layout or self.profile).write]

    def values(self, slot: Slot | None = None, **overrides: str) -> Values:
        """Everything that the mechanism's templates can name."""
        root, place = self.target.root, slot or self.target.slot
        granted = [*self.readable(), *self.writable(place)]
        return {
            "arch": self.target.host.arch,
            "root": root,
            "bin": f"{root}/bin",
            "canary": f"{root}/{CANARY}",
            "scratch": place.scratch,
            "directory": place.scratch,
            "state": place.state,
            "id": slot.id if slot else "ID",
            # Known only at a launch.
            "variables": [],
            **self.profile.placeholders(),
            "read": self.readable(),
            "write": self.writable(place),
            **by_top_folder(granted, overrides.get("directory", place.scratch)),
            **self.placeholders,
            **overrides,
        }

    @property
    def compiler(self) -> list[str]:
        own = expand(self.mechanism.build.compiler, self.values())
        return own or shlex.split(self.target.compiler)

    @property
    def packages(self) -> str:
        """The folder of the target's packages that are built as this mechanism builds, if any."""
        return fill(self.mechanism.build.packages, self.values())

    @property
    def flags(self) -> list[str]:
        own = expand(self.mechanism.build.flags, self.values())
        return [*common_flags(self.target.optimise), *own]


def _placeholders_of(layers: Sequence[Installed]) -> dict[str, str]:
    return {name: text for layer in layers for name, text in layer.placeholders.items()}


def stacked(stack: Mechanism, layers: Sequence[Installed]) -> Installed:
    """Programs are built as for the layers, if any, that have their own way to build them."""
    built = [layer for layer in layers if layer.mechanism.rebuilds] or layers[:1]
    see = [
        sight.model_copy(update={"what": fill(sight.what, layer.placeholders)})
        for layer, proof in zip(layers, stack.layer_proofs, strict=True)
        for sight in proof.see
    ]
    changes = {
        "proof": stack.proof.model_copy(update={"see": see}),
        "build": joined_build([layer.mechanism for layer in layers]),
    }
    return replace(
        built[0],
        mechanism=stack.model_copy(update=changes),
        placeholders=_placeholders_of(built),
        version="; ".join(dict.fromkeys(layer.version for layer in layers if layer.version)),
        labels=[label for layer in layers for label in layer.labels],
        notes=[note for layer in layers for note in layer.notes],
        launcher_build="; ".join(each.launcher_build for each in layers if each.launcher_build),
        layers=layers,
    )
