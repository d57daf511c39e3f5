"""What the walls of `--isolate` saw in a real run of the program, and whether they held."""

import shlex
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from compartbench.building.installed import Installed
from compartbench.confine.wall import Wall
from compartbench.interfaces.description import load_description
from compartbench.interfaces.values import Description
from compartbench.mechanisms.template import fill
from compartbench.results.isolation import LibraryUse
from compartbench.targets.opened import Slot
from compartbench.targets.tools import ask

_COUNTS = ("calls", "callbacks", "bytes", "answered_locally", "starts", "faults")
_UNFOLLOWED = {
    "shed": "was started without the wall's environment variables",
    "set-id": "is set-id, so the loader ignores the wall",
    "static": "is statically linked",
}
MOST_NAMED = 3
# Prints each of the files that holds one of the texts.
_HOLDING = 'texts=$1; shift; for f; do LC_ALL=C grep -laF -e "$texts" -- "$f"; done 2>/dev/null; :'


@dataclass(frozen=True)
class Sighting:
    uses: Sequence[LibraryUse]
    # What the user should know, though it proves no gap.
    doubts: Sequence[str]
    # How many were started, each of which loads the wall.
    programs: int = 0


def isolating_layer(wall: Wall) -> Installed | None:
    return next((layer for layer in wall.layers if layer.mechanism.isolates), None)


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
    return ", ".join(names[:MOST_NAMED]) + more


def _holding(layer: Installed, texts: Sequence[str], files: Sequence[str]) -> list[str]:
    if not texts or not files:
        return []
    return ask(layer.target.workspace, ".", _HOLDING, "\n".join(texts), *files) or []


def _gaps(
    layer: Installed, description: Description, events: Mapping[tuple[str, str], list[str]]
) -> Iterator[str]:
    name = description.name
    if programs := events.get(("mapped", name)):
        yield f"{_some(programs)} also loaded the real library, under another name"
    ours = f"{layer.target.root}/"
    objects = [path for path in events.get(("object", "-"), []) if not path.startswith(ours)]
    if copies := _holding(layer, description.signs, objects):
        yield f"a copy of it is built into {_some(copies)}, where no wall can go around it"
    for event, why in _UNFOLLOWED.items():
        signs = [*description.signs, f"{name}.so"]
        if programs := _holding(layer, signs, events.get((event, "-"), [])):
            yield f"{_some(programs)} uses it and {why}"


def read_sighting(wall: Wall, slot: Slot) -> Sighting:
    """Call it after a run in `slot`, and before the next."""
    layer = isolating_layer(wall)
    if not layer or not (drop_in := layer.mechanism.drop_in):
        return Sighting([], [])
    values = layer.values(slot)
    script = shlex.join(fill(word, values) for word in drop_in.report)
    (result,) = layer.target.workspace.run_scripts([script])
    events = defaultdict(list)
    for line in result.said("wall-event"):
        event, library, detail = [*line.split(" ", 2), "", ""][:3]
        events[event, library].append(detail)
    rows = [*result.said("wall-counts"), *["0 " * len(_COUNTS)] * len(layer.mechanism.isolates)]
    uses = []
    for description, row in zip(
        map(load_description, layer.mechanism.isolates), rows, strict=False
    ):
        name = description.name
        use = LibraryUse(
            library=name,
            loaded_by=events["loaded", name],
            called_by=events["walled", name],
            gaps=list(_gaps(layer, description, events)),
            troubles=[*events["fault", name], *events["stopped", name]],
        )
        uses.append(use.model_copy(update=dict(zip(_COUNTS, map(int, row.split()), strict=True))))
    told = " ".join(gap for use in uses for gap in use.gaps)
    doubts = [
        f"{_some(programs)} {why}: there, and in what it starts, no library is walled"
        for event, why in _UNFOLLOWED.items()
        if (programs := [path for path in events[event, "-"] if path not in told])
    ]
    return Sighting(uses, doubts, sum(map(int, result.said("wall-programs"))))
