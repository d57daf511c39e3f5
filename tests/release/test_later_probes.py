"""A probe that a later release adds does not change what a stored run said."""

import pytest

from compartbench.analysis.containment import containment
from compartbench.probes.model import PROBES
from compartbench.results.model import Manifest, MechanismInfo, ProbeResult

LATER_ROUTES = ["proc-self-mem", "process-vm-readv", "switch-keys"]


@pytest.mark.parametrize(
    ("known", "outcome", "untried"),
    [(None, "blocked", []), (sorted(PROBES.built_in()), "untested", LATER_ROUTES)],
    ids=["earlier", "today"],
)
def test_a_run_is_judged_by_the_routes_of_its_day(known, outcome, untried):
    mechanisms = [MechanismInfo(name=name) for name in ("native", "wall")]
    manifest = Manifest(created="2026-01-01", mechanisms=mechanisms, known_probes=known)
    results = [
        ProbeResult(
            probe=probe, params={"data": data}, mechanism="wall", outcome="contained", evidence="-"
        )
        for probe in ("library-read", "library-write")
        for data in ("global", "heap", "stack", "caller")
    ]
    (cell,) = containment(manifest, results)
    assert (cell.outcome, sorted(cell.untried_routes)) == (outcome, untried)
