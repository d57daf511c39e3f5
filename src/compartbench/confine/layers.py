"""Shows that each layer of a stack is in force by itself, and not thanks to another."""

from dataclasses import replace

from compartbench.building.installed import stacked
from compartbench.confine.evidence import check_status, check_trial, sights, witness_trial
from compartbench.confine.wall import Wall
from compartbench.mechanisms.model import Launch
from compartbench.mechanisms.proof import Proof


def _without(wall: Wall, index: int) -> Wall:
    """The same program and the same sights, with one layer's launch left out."""
    layers = list(wall.layers)
    idle = layers[index].mechanism.model_copy(update={"launch": Launch()})
    layers[index] = replace(layers[index], mechanism=idle)
    return Wall(stacked(wall.mechanism, layers))


def _shows_itself(wall: Wall, index: int, timeout: float) -> bool:
    layer, workspace = wall.layers[index].mechanism, wall.installed.target.workspace
    proofs = wall.mechanism.layer_proofs
    own, first = proofs[index], sum(len(proof.see) for proof in proofs[:index])
    span = slice(first, first + len(own.see))
    if not (layer.launch.prefix or layer.launch.env) or layer.rebuilds:
        # It is built into the program, which no other layer is.
        outside = wall.outside[span]
        return bool(own.check or own.reads_the_binary or own.objection(outside, outside))
    rest = _without(wall, index)
    if own.check:
        (checked,) = workspace.run([check_trial(rest, own.check, timeout)])
        if check_status(checked) not in (None, "0"):
            return True
    (result,) = workspace.run([witness_trial(rest, timeout)])
    seen = sights(result.steps[0])[span]
    return Proof(see=own.see).objection(seen, wall.outside[span]) is not None


def with_layers_proven(wall: Wall, timeout: float) -> Wall:
    """A stack is verified if each layer's proof fails once that layer alone is taken away."""
    if not wall.mechanism.layers:
        return wall
    shown = {each.name: _shows_itself(wall, i, timeout) for i, each in enumerate(wall.layers)}
    lines = [
        f"the layer {name}: " + ("its proof fails without it" if ok else "nothing shows it")
        for name, ok in shown.items()
    ]
    return replace(wall, evidence=[*wall.evidence, *lines], verified=all(shown.values()))
