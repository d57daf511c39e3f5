"""Capabilities, the kernel's surface and the decision as plain records, for JSON."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from compartbench.analysis.decision import Candidate, decide
from compartbench.analysis.model import Analysis
from compartbench.report.recommendation import reason, shortfall
from compartbench.results.surface import surfaces_in


def capability_records(analysis: Analysis) -> list[dict[str, Any]]:
    return [
        asdict(each) | {"outcome": each.outcome, "labels": analysis.labels(each.mechanism)}
        for each in analysis.containment
    ]


def surface_records(analysis: Analysis) -> list[dict[str, Any]]:
    """A mechanism under which the calls could not be tried has no record."""
    return [
        {"mechanism": each.mechanism}
        | {name: each.calls(name) for name in ("reachable", "refused", "unavailable", "untried")}
        | each.model_dump(include={"families", "refusals", "filtered", "other_kernel"})
        for each in surfaces_in(analysis.run.folder)
        if not each.problem
    ]


def _cost(candidate: Candidate) -> dict[str, Any]:
    cost, memory = candidate.cost.overall, candidate.cost.overall_memory
    return {
        "mechanism": candidate.name,
        "ratio": cost and cost.ratio,
        "ratio_ci": cost and cost.interval,
        "memory_ratio": memory and memory.ratio,
        "objection": candidate.objection,
    }


def decision_record(analysis: Analysis) -> dict[str, Any]:
    decision = decide(analysis)

    def explained(candidates: Sequence[Candidate]) -> list[dict[str, str]]:
        return [
            {"mechanism": each.name, "reason": shortfall(each, decision.required)}
            for each in candidates
        ]

    return {
        "required": list(decision.required),
        "choice": decision.choice and decision.choice.name,
        "ties": [each.name for each in decision.ties],
        "reason": reason(decision, analysis.baseline),
        "sufficient": [each.name for each in decision.sufficient],
        "cheaper": explained(decision.cheaper),
        "closest": explained(decision.closest),
        "frontier": [each.name for each in decision.frontier],
        "costs": [_cost(each) for each in decision.candidates],
    }
