"""What `--isolate` makes of a mechanism."""

from collections.abc import Sequence

from compartbench.mechanisms.model import MECHANISMS, Mechanism, load_mechanism, stack_of


def isolating(mechanism: Mechanism, libraries: Sequence[str]) -> Mechanism:
    """One that has no `[drop_in]` table stays as it is."""
    if not libraries or not can_isolate(mechanism):
        return mechanism
    if not (drop_in := mechanism.drop_in):
        return stack_of([isolating(layer, libraries) for layer in mechanism.layers])
    changes = {
        "isolates": list(libraries),
        "build": mechanism.build.model_copy(update={"bind": drop_in.bind, "sources": []}),
        "launch": mechanism.launch.model_copy(update={"env": mechanism.launch.env | drop_in.env}),
        "notes": drop_in.notes,
    }
    return mechanism.model_copy(update=changes)


def can_isolate(mechanism: Mechanism) -> bool:
    return any(each.drop_in for each in (mechanism, *mechanism.layers))


def built_in_isolators() -> list[str]:
    return [name for name in MECHANISMS.built_in() if can_isolate(load_mechanism(name))]
