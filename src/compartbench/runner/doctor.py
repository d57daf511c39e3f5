"""Tries every mechanism on a target, for real."""

from dataclasses import dataclass

from compartbench.building.install import set_up
from compartbench.confine.proving import prove
from compartbench.mechanisms.model import Mechanism, load_mechanism
from compartbench.results.model import Caution, Fact, MechanismInfo
from compartbench.runner.stages import open_site
from compartbench.study.model import Access, Study
from compartbench.targets.address import target_at


@dataclass(frozen=True)
class Diagnosis:
    facts: list[Fact]
    # Each mechanism, and why it does not work, or None.
    mechanisms: list[tuple[MechanismInfo, str | None]]
    cautions: list[Caution]


def diagnose(study: Study, mechanisms: list[Mechanism]) -> Diagnosis:
    own = [mechanism for mechanism in mechanisms if not mechanism.mirrors_baseline]
    # The control alone has no baseline to stand for but the usual one.
    own = own or [load_mechanism("native")]
    defaults = {
        m.name: {name: p.parse(p.default[0]) for name, p in m.settings.items() if p.default}
        for m in own
    }
    with target_at(study.target) as target, open_site(study, Access(), target) as site:
        setups = set_up(site, own, defaults)
        prove(site, setups)
        return Diagnosis(site.host.facts, [(s.info, s.problem) for s in setups], site.cautions)
