"""What each layer of a stack adds to the layers around it."""

from collections.abc import Iterator, Sequence

from compartbench.analysis.model import Analysis, Cell
from compartbench.report import phrases
from compartbench.report.document import Block, Heading, Paragraph, Table, Toned
from compartbench.units import show

ORDER = 35


def _stacks(analysis: Analysis) -> list[list[str]]:
    """Without those that are only the outer part of another."""
    stacks = [info.layers for info in analysis.mechanisms.values() if info.layers]
    return [s for s in stacks if not any(o != s and o[: len(s)] == s for o in stacks)]


def _row(layer: str, cell: Cell | None, around: Cell | None) -> list[str | Toned]:
    blank: list[str | Toned] = [layer, "-", "-", "-"]
    if not cell or not around:
        return [*blank, phrases.verdict(None)]
    if False in (cell.same_work, around.same_work):
        return [*blank, phrases.OTHER_WORK]
    steps = {each.against: each for each in (cell.versus_parent, cell.versus_baseline) if each}
    if not (step := steps.get(around.mechanism)):
        return [*blank, phrases.verdict(None)]
    added = around.median * (step.ratio - 1)
    amount = f"{'-' if added < 0 else '+'}{show(abs(added), around.unit)}"
    return [layer, amount, phrases.ratio(step), phrases.interval(step), phrases.verdict(step)]


def _table(analysis: Analysis, layers: Sequence[str], group: Sequence[Cell]) -> Table:
    cells = {cell.mechanism: cell for cell in group}
    names = [analysis.baseline, *("+".join(layers[: n + 1]) for n in range(len(layers)))]
    rows = [
        _row(f"+ {layer}" if index else layer, cells.get(names[index + 1]), cells.get(names[index]))
        for index, layer in enumerate(layers)
        if names[index] != names[index + 1]
    ]
    caption = f"{analysis.name(group[0])}, layer by layer"
    return Table(caption, ["Layer", "Adds", "Ratio", "95% interval", "Verdict"], rows, (1, 2, 3))


def layer_tables(analysis: Analysis, most: int | None = None) -> Iterator[Table]:
    """For each stack, its first `most` headline figures."""
    for layers in _stacks(analysis):
        groups = [
            group
            for group in analysis.figures.values()
            if analysis.is_headline(group[0])
            if any(cell.mechanism == "+".join(layers) for cell in group)
        ]
        yield from (_table(analysis, layers, group) for group in groups[:most])


def blocks(analysis: Analysis) -> Iterator[Block]:
    if tables := list(layer_tables(analysis)):
        yield Heading("Stacks")
        yield Paragraph(
            "The outermost layer comes first. Each is compared with the stack of the layers "
            "around it, which was measured too."
        )
        yield from tables
