"""Matches what a workload or mechanism needs to what is on offer."""

from collections.abc import Sequence
from functools import cache

from compartbench.access.model import Profile
from compartbench.mechanisms.model import MECHANISMS, Mechanism, load_mechanism
from compartbench.targets.opened import OpenTarget


@cache
def _ordinary_needs() -> frozenset[str]:
    """What any POSIX system gives is worth naming only because some mechanism lacks it."""
    lacked = (need for name in MECHANISMS.built_in() for need in load_mechanism(name).lacks)
    return frozenset({*lacked, "threads", "files"})


def unmet_need(
    target: OpenTarget, profile: Profile, mechanism: Mechanism, needs: Sequence[str]
) -> str | None:
    """Why a workload, or the mechanism itself, cannot run here."""
    host = target.host
    offered = {host.system.lower(), host.arch, *target.workspace.target.offers, *mechanism.offers}
    conditions = {
        "root": (host.uid == 0, "it needs root"),
        "two-cores": (len(host.cores) > 1, "it needs two cores"),
        "network": (profile.network, "the access profile shuts the network"),
        "programs": (profile.programs, "the access profile does not let it start programs"),
    }
    for need in needs:
        if need in mechanism.lacks:
            return mechanism.lacks[need]
        if need in conditions:
            met, reason = conditions[need]
            if not met:
                return reason
        elif need not in offered | target.ordinary_needs and need not in _ordinary_needs():
            return f"it needs '{need}', which neither this target nor this mechanism offers"
    return None
