"""Many tries of one probe, as one verdict."""

from compartbench.analysis.containment import containment
from compartbench.probing.chances import one_verdict
from compartbench.probing.model import Verdict
from compartbench.results.model import Manifest, MechanismInfo, ProbeInfo, ProbeResult

CAUGHT, MISSED = Verdict("contained", "a fault"), Verdict("exposed", "it worked")


def test_most_tries_decide_and_a_tie_is_exposed():
    assert one_verdict([MISSED, CAUGHT, CAUGHT]) == (
        "contained",
        "a fault (stopped in 2 of 3 tries)",
        3,
        2,
        0,
    )
    assert one_verdict([CAUGHT, MISSED]).outcome == "exposed"


def test_one_error_spoils_the_rate():
    assert one_verdict([CAUGHT] * 9 + [Verdict("error", "lost")]) == Verdict("error", "lost")


def test_a_route_that_chance_lets_through_is_not_blocked():
    manifest = Manifest(
        created="2026-01-01",
        mechanisms=[MechanismInfo(name="tags", parent="native")],
        probes={"stale": ProbeInfo(capability="mine")},
    )

    def outcome(caught):
        found = ProbeResult(
            probe="stale",
            params={},
            mechanism="tags",
            outcome="contained",
            evidence="",
            tries=30,
            caught=caught,
        )
        return containment(manifest, [found])[0].outcome

    assert (outcome(30), outcome(29)) == ("blocked", "partly")
