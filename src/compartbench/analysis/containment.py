"""Says for each mechanism which capabilities it blocks, from the probes that are their routes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from compartbench.probes.capabilities import ABSENT, NO_SUCH_CALL, route_of, routes_known_to
from compartbench.results.model import Manifest, ProbeResult, params_key
from compartbench.study.defaults import DEFAULTS

Outcome = Literal["blocked", "partly", "open", "untested"]
# What was seen of each route of one capability, under one mechanism.
_Seen = Mapping[str, ProbeResult]
_WORST_FIRST = ("exposed", "error", "not_applicable", "contained")


@dataclass(frozen=True)
class Containment:
    """One capability under one mechanism."""

    capability: str
    mechanism: str
    open_routes: list[str]
    contained_routes: list[str]
    error_routes: list[str]
    # The run lacks their probes, or the mechanism could not run them.
    untried_routes: list[str]
    # They fail with no protection too, or do not exist inside: no credit, and no gap.
    uncounted_routes: list[str]
    # Contained routes that some tries got through, by chance.
    missed_routes: list[str] = field(default_factory=list)

    @property
    def outcome(self) -> Outcome:
        if self.open_routes or self.missed_routes:
            return "partly" if self.contained_routes else "open"
        is_complete = self.contained_routes and not (self.error_routes or self.untried_routes)
        return "blocked" if is_complete else "untested"


def _unprotected(manifest: Manifest) -> str:
    """The mechanism that isolates nothing. A run's first one may be a sandbox like the others."""
    first = manifest.mechanisms[0] if manifest.mechanisms else None
    if not first or first.parent or first.launch:
        return DEFAULTS.baseline
    # On CheriBSD the compiler's own way is protected, and the ladder starts below it.
    starts_a_ladder = any(each.parent == first.name for each in manifest.mechanisms)
    has_default = any(each.name == DEFAULTS.baseline for each in manifest.mechanisms)
    return DEFAULTS.baseline if has_default and not starts_a_ladder else first.name


def _is_absent(result: ProbeResult | None) -> bool:
    if not result or result.outcome != "not_applicable":
        return False
    return result.evidence.startswith((ABSENT, NO_SUCH_CALL))


def _status(result: ProbeResult | None, unprotected: ProbeResult | None) -> str:
    if result and result.outcome == "exposed":
        return "exposed"
    is_stopped_anyway = unprotected and unprotected.outcome == "contained"
    if is_stopped_anyway or _is_absent(result) or _is_absent(unprotected):
        return "uncounted"
    return result.outcome if result else "not_applicable"


def _judge(
    capability: str, mechanism: str, routes: list[str], seen: _Seen, unprotected: _Seen
) -> Containment:
    status = {route: _status(seen.get(route), unprotected.get(route)) for route in routes}

    def having(wanted: str) -> list[str]:
        return [route for route in routes if status[route] == wanted]

    return Containment(
        capability,
        mechanism,
        open_routes=having("exposed"),
        contained_routes=having("contained"),
        error_routes=having("error"),
        untried_routes=having("not_applicable"),
        uncounted_routes=having("uncounted"),
        missed_routes=[r for r in having("contained") if seen[r].rate not in (None, 1)],
    )


def containment(manifest: Manifest, probes: list[ProbeResult]) -> list[Containment]:
    """Each capability that the run has a route to, under each mechanism that was probed."""
    seen: dict[tuple[str, str], dict[str, ProbeResult]] = {}
    routes = {name: dict.fromkeys(known) for name, known in routes_known_to(manifest).items()}
    for result in probes:
        if route := route_of(manifest, result):
            routes.setdefault(route.capability, {})[route.name] = None
            own = seen.setdefault((route.capability, result.mechanism), {})
            # Several probes, or parameters, may share a route's name.
            rivals = (own.get(route.name, result), result)
            own[route.name] = min(rivals, key=lambda each: _WORST_FIRST.index(each.outcome))
    tried, probed = {capability for capability, _ in seen}, {name for _, name in seen}
    baseline = _unprotected(manifest)
    return [
        _judge(
            capability,
            info.name,
            list(names),
            seen.get((capability, info.name), {}),
            seen.get((capability, baseline), {}),
        )
        for capability, names in routes.items()
        if capability in tried
        for info in manifest.mechanisms
        if info.name in probed
    ]


def statuses(manifest: Manifest, probes: list[ProbeResult]) -> list[tuple[ProbeResult, str]]:
    """Each with its outcome, which is `uncounted` for what fails with no protection too."""
    baseline = _unprotected(manifest)
    unprotected = {(p.probe, params_key(p.params)): p for p in probes if p.mechanism == baseline}
    return [
        (each, _status(each, unprotected.get((each.probe, params_key(each.params)))))
        for each in probes
    ]


def other_probes(manifest: Manifest, probes: list[ProbeResult]) -> list[tuple[ProbeResult, str]]:
    """Those that are no route."""
    return [pair for pair in statuses(manifest, probes) if not route_of(manifest, pair[0])]
