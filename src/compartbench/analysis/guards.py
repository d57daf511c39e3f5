"""What fails the gate whatever the times say: a lost wall, other work, more access."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from compartbench.access.growth import growth
from compartbench.analysis.containment import Containment
from compartbench.analysis.costs import costs
from compartbench.analysis.model import Analysis, Cell
from compartbench.analysis.statistics import FEWEST_FOR_VERDICT, Comparison
from compartbench.results.model import in_words, params_key, point_label

# The keys of a study that say what the command does.
_WORK = {
    "input": "--input",
    "prepare": "--prepare",
    "serve": "--serve",
    "expect_exit": "--expect-exit",
}


def _walls(analysis: Analysis) -> list[str]:
    """Those with which something was measured or probed."""
    used = {each.mechanism for each in analysis.cells} | {p.mechanism for p in analysis.probes}
    return [
        name for name, info in analysis.mechanisms.items() if name in used and not info.is_control
    ]


def _few(names: Sequence[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")


def vanished(old: Analysis, new: Analysis) -> Iterator[str]:
    walls = _walls(new)
    for name in _walls(old):
        if name not in walls:
            why = "".join(f": {each.reason}" for each in new.manifest.skipped if each.what == name)
            yield f"the mechanism {name} is no longer measured{why}"
        elif old.mechanisms[name].verified and not new.mechanisms[name].verified:
            yield f"{name} is no longer shown to be in force"
    figures = {(*cell.figure, cell.mechanism) for cell in new.cells}
    lost = [
        f"{old.manifest.label(cell.experiment, cell.params)} under {cell.mechanism}"
        for cell in old.cells
        if cell.mechanism in walls and cell.mechanism != old.baseline and old.is_headline(cell)
        if (*cell.figure, cell.mechanism) not in figures
    ]
    probed = {(each.probe, params_key(each.params), each.mechanism) for each in new.probes}
    lost += [
        f"the probe {point_label(each.probe, each.params)} under {each.mechanism}"
        for each in old.probes
        if each.outcome == "contained" and each.mechanism in walls
        if (each.probe, params_key(each.params), each.mechanism) not in probed
    ]
    if lost:
        yield f"the new run lacks {_few(list(dict.fromkeys(lost)))}"


def _as_asked(analysis: Analysis, key: str) -> str:
    """Without the project's own place, which differs from one checkout to the next."""
    study = analysis.manifest.study
    value, folder = study.get(key, ""), study.get("directory", "/").rstrip("/")
    words = [str(each) for each in (value if isinstance(value, list) else [value])]
    words = [word.replace(f"{folder}/", "") if folder else word for word in words]
    return shlex.join(words) if isinstance(value, list) else words[0]


def other_work(old: Analysis, new: Analysis) -> Iterator[str]:
    for key, name in {"command": "the command", **_WORK}.items():
        before, after = _as_asked(old, key), _as_asked(new, key)
        if before != after:
            yield f"{name} changed, from [{before[:120]}] to [{after[:120]}]"
    differing = {cell.mechanism: cell for cell in new.cells if cell.same_work is False}
    was = {cell.mechanism for cell in old.cells if cell.same_work is False}
    for name, cell in differing.items():
        if name not in was:
            yield f"under {name} the command now does other work: {in_words(cell.differences)}"
    failing = {record.mechanism for record, _ in old.failures}
    for name in dict.fromkeys(record.mechanism for record, _ in new.failures):
        if name not in failing:
            yield f"trials now fail under {name}"


def wider_access(old: Analysis, new: Analysis) -> Iterator[str]:
    before, after = old.manifest, new.manifest
    if before.access and after.access:
        folders = before.study.get("directory", ""), after.study.get("directory", "")
        for each in growth(before.access, after.access, folders):
            yield f"the access profile grew: {each}"


def _shortfall(found: Containment | None, capability: str) -> str:
    if not found:
        return f"{capability} was not probed"
    routes = f" (open: {_few(found.open_routes)})" if found.open_routes else ""
    return f"{capability} is {found.outcome}{routes}"


def sufficient(new: Analysis) -> list[str]:
    """The proven mechanisms that block all that is required."""
    blocked = {(c.mechanism, c.capability) for c in new.containment if c.outcome == "blocked"}
    proven = (name for name in _walls(new) if new.mechanisms[name].verified)
    return [name for name in proven if all((name, each) in blocked for each in new.required)]


def unmet_requirements(new: Analysis) -> Iterator[str]:
    if not new.required or sufficient(new):
        return
    found = {(each.mechanism, each.capability): each for each in new.containment}
    if unprobed := [c for c in new.required if not any(key[1] == c for key in found)]:
        names = ",".join(unprobed)
        yield f"the new run did not probe {names}: measure it with --require {names}"
        return
    gaps = [
        f"under {name} {_shortfall(own, capability)}"
        for name in _walls(new)
        for capability in new.required
        if not (own := found.get((name, capability))) or own.outcome != "blocked"
        if name != new.baseline or len(_walls(new)) == 1
    ]
    yield f"no proven mechanism blocks {', '.join(new.required)}: {_few(gaps)}"


@dataclass(frozen=True)
class Ceiling:
    """One headline figure of the new run, held to --max-overhead."""

    cell: Cell
    # To the baseline, turned so that above 1 is dearer. None where it did other work.
    ratio: Comparison | None
    status: Literal["over", "within", "undecided"]


def _ceiling(cell: Cell, ratio: Comparison | None, most: float) -> Ceiling:
    if not ratio or not ratio.interval or ratio.n < FEWEST_FOR_VERDICT:
        return Ceiling(cell, ratio, "undecided")
    if ratio.interval[0] > 1 + most:
        return Ceiling(cell, ratio, "over")
    return Ceiling(cell, ratio, "within" if ratio.interval[1] <= 1 + most else "undecided")


def ceilings(new: Analysis, most: float, required: bool) -> list[Ceiling]:
    """Of times and throughputs. With `required`, only of the mechanisms that suffice."""
    held = set(sufficient(new) if required else _walls(new)) - {new.baseline}
    cost = costs(new)
    figures = {figure for each in cost.values() for figure in each.main}
    return [
        _ceiling(cell, cost[cell.mechanism].main.get(cell.figure), most)
        for cell in new.cells
        if cell.mechanism in held and cell.figure in figures
    ]
