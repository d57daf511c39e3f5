"""Tries every mechanism on a target, for real."""

from dataclasses import dataclass

from compartbench.access.model import Profile
from compartbench.building.builder import Builder
from compartbench.building.install import install
from compartbench.confine.proving import prove
from compartbench.confine.wall import info_of
from compartbench.mechanisms.availability import Availability, other_system
from compartbench.mechanisms.defending import emulated
from compartbench.mechanisms.model import Mechanism, load_mechanism
from compartbench.results.model import Caution, Fact, MechanismInfo
from compartbench.study.defaults import DEFAULTS
from compartbench.study.model import Study
from compartbench.targets.address import target_at
from compartbench.targets.opened import open_target


@dataclass(frozen=True)
class Diagnosis:
    facts: list[Fact]
    # Each mechanism, and why it does not work, or None.
    mechanisms: list[tuple[MechanismInfo, str | None]]
    cautions: list[Caution]
    definitions: list[Mechanism]
    system: str

    def availability(self, fold_platforms: bool) -> list[Availability]:
        """With `fold_platforms`, one that fails is taken to lack its special platform."""
        entries = []
        for mechanism, (info, problem) in zip(self.definitions, self.mechanisms, strict=True):
            if problem:
                lacking = mechanism.platform if fold_platforms else None
                needed = other_system(mechanism, self.system) or lacking
                entries.append(Availability(mechanism, problem, needed))
            else:
                entries.append(
                    Availability(
                        emulated(mechanism) if info.is_emulated else mechanism,
                        version=info.version,
                        evidence=info.evidence,
                        unverified=not info.verified,
                    )
                )
        return entries


def diagnose(study: Study, mechanisms: list[Mechanism]) -> Diagnosis:
    own = [mechanism for mechanism in mechanisms if not mechanism.mirrors_baseline]
    # The control alone has no baseline to stand for but the usual one.
    own = own or [load_mechanism(DEFAULTS.baseline)]
    defaults = {
        m.name: {name: p.parse(p.default[0]) for name, p in m.settings.items() if p.default}
        for m in own
    }
    with target_at(study.target) as link, open_target(link, study.compiler) as target:
        builder = Builder(target)
        installed = install(builder, Profile(), own, defaults)
        walls = installed.then(lambda ready: prove(builder, ready, study.timeout))
    infos = {wall.name: wall.info() for wall in walls.ready}
    found = [(infos.get(m.name) or info_of(m), walls.skipped.get(m.name)) for m in own]
    cautions = [*target.host.concerns(), *walls.cautions]
    return Diagnosis(target.host.facts, found, cautions, own, target.host.system)
