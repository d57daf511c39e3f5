"""What a server's own processes show of their mechanism, to the control program outside."""

import shlex
from collections import defaultdict

from compartbench.confine.wall import Wall
from compartbench.mechanisms.proof import Proof
from compartbench.targets.trial import StepResult

_SEEN_FROM_OUTSIDE = ("file:/proc/self/", "link:/proc/self/")


def _visible(wall: Wall) -> list[int]:
    """Which of a proof's sights can be read in another process."""
    see = wall.mechanism.proof.see
    return [index for index, sight in enumerate(see) if sight.what.startswith(_SEEN_FROM_OUTSIDE)]


def looking(program: str, wall: Wall, request: str) -> list[str]:
    """The control program's arguments. `request` is a script that asks the server for one reply."""
    proof = wall.mechanism.proof
    files = [proof.see[index].what for index in _visible(wall)]
    function = f"request() {{ sh -ec {shlex.quote(request)} > /dev/null; }}"
    scripts = [f"run:{function}\n{sight.script}" for sight in proof.workers.values()]
    return ["look", program, *files, *scripts]


def judge_workers(wall: Wall, look: StepResult) -> tuple[bool, str | None]:
    """Whether the server's processes showed all that they can, and why one lacks the mechanism."""
    proof, visible = wall.mechanism.proof, _visible(wall)
    scripts = dict(enumerate(proof.workers.items(), len(visible)))
    read: dict[str, list[str]] = defaultdict(list)
    answered = set()
    for line in look.said("worker"):
        process, number, text = line.split(" ", 2)
        if int(number) not in scripts:
            read[process].append(text)
            continue
        name, sight = scripts[int(number)]
        if not sight.matches.search(text):
            return True, f"the look at its {name} gave '{text.strip()[:80]}'"
        answered.add(name)
    # One that ended while we looked has shown only a part.
    whole = [texts for texts in read.values() if len(texts) == len(visible)]
    readable = Proof(see=[proof.see[index] for index in visible])
    doubts = (readable.objection(texts, [wall.outside[i] for i in visible]) for texts in whole)
    is_shown = bool(whole if visible else answered) and len(answered) == len(scripts)
    return is_shown, next(filter(None, doubts), None)
