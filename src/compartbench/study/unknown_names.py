"""Finds the mechanisms that a study's entries name, and that do not exist."""

from compartbench.errors import unknown
from compartbench.mechanisms.model import MECHANISMS
from compartbench.results.model import Caution
from compartbench.study.plan import Plan


def unknown_names(plan: Plan) -> list[Caution]:
    """No error, since -m may bring or leave out a mechanism of the user's own."""
    used = {each.name.lower() for m in plan.mechanisms for each in (m, *m.layers)}
    known = used | MECHANISMS.built_in().keys()
    messages = [
        f"In `{key}` of {entry.name}: {unknown('mechanism', name, known)}"
        for entry in (*plan.study.experiments, *plan.study.probes)
        for key in ("mechanisms", "without", "only_if_named")
        for name in getattr(entry, key)
        if name.lower() not in known and not known >= {*name.lower().split("+")}
    ]
    return [Caution(code="unknown-mechanism", message=text) for text in dict.fromkeys(messages)]
