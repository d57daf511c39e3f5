"""Shows that each layer of a stack is in force by itself, and not thanks to another."""

from dataclasses import replace

from compartbench.building.builder import Builder
from compartbench.building.installed import stacked
from compartbench.building.programs import build_programs
from compartbench.confine.evidence import check_status, check_trial, sights, witness, witness_trial
from compartbench.confine.wall import Wall
from compartbench.mechanisms.defending import switched_off
from compartbench.mechanisms.model import Launch
from compartbench.mechanisms.proof import Proof


def _without(wall: Wall, index: int) -> Wall:
    """The same sights, with one layer's defence off, or else its launch left out."""
    layers = list(wall.layers)
    layer = layers[index].mechanism
    idle = switched_off(layer) if layer.defence else layer.model_copy(update={"launch": Launch()})
    layers[index] = replace(layers[index], mechanism=idle)
    return Wall(stacked(wall.mechanism, layers))


def _shows_itself(wall: Wall, index: int, timeout: float) -> bool:
    layer, workspace = wall.layers[index].mechanism, wall.installed.target.workspace
    proofs = wall.mechanism.layer_proofs
    own, first = proofs[index], sum(len(proof.see) for proof in proofs[:index])
    span = slice(first, first + len(own.see))
    if not layer.defence and (layer.rebuilds or not (layer.launch.prefix or layer.launch.env)):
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
    if layer.defence and len(seen) < len(own.see):
        # A witness that does not run shows nothing.
        return False
    return Proof(see=own.see).objection(seen, wall.outside[span]) is not None


def with_layers_proven(builder: Builder, wall: Wall, timeout: float) -> Wall:
    """A stack is verified if each layer's proof fails once that layer alone is taken away."""
    if not wall.mechanism.layers:
        return wall
    rests = [_without(wall, i) for i, each in enumerate(wall.layers) if each.mechanism.defence]
    build_programs(builder, [(rest.installed, witness(), ["main"]) for rest in rests])
    shown = {each.name: _shows_itself(wall, i, timeout) for i, each in enumerate(wall.layers)}
    lines = [
        f"the layer {name}: " + ("its proof fails without it" if ok else "nothing shows it")
        for name, ok in shown.items()
    ]
    return replace(wall, evidence=[*wall.evidence, *lines], verified=all(shown.values()))
