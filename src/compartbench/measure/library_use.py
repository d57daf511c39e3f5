"""Runs the user's program once under each wall of `--isolate`, to see that the wall held."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from compartbench.batch import Batch
from compartbench.confine.library_walls import Sighting, isolating_layer, read_sighting
from compartbench.confine.pricing import with_predictions
from compartbench.measure.kinds import Kind
from compartbench.measure.model import AnyCell, by_point
from compartbench.results.model import Caution, CellKey


def cautions_of(sighting: Sighting, wall: str) -> Iterator[Caution]:
    for use in sighting.uses:
        if use.why_idle:
            yield Caution(code="library-never-called", message=f"{use.why_idle}.")
        elif use.gaps:
            message = f"{wall} holds for only a part of {use.library}: {'; '.join(use.gaps)}."
            yield Caution(code="wall-has-gaps", message=message)
    for doubt in sighting.doubts:
        yield Caution(code="wall-not-followed", message=f"{doubt}.")


def _check(kind: Kind[Any], cell: AnyCell, baseline: AnyCell) -> Batch[AnyCell, CellKey]:
    slot = kind.target.slot
    (result,) = kind.target.workspace.run([kind.trial(cell, slot)])
    sighting = read_sighting(cell.wall, slot)
    uses = sighting.uses
    if troubles := [f"{use.library}: {each}" for use in uses for each in use.troubles]:
        return Batch(skipped={cell.key: f"a call failed at the wall: {troubles[0]}"})
    if result.failed_step:
        # Its rounds will say why.
        return Batch([replace(cell, verified=False)])
    if all(use.why_idle for use in uses):
        reasons = "; ".join(use.why_idle or "" for use in uses)
        return Batch(skipped={cell.key: f"{reasons}. There is no cost to measure"})
    if cell.experiment.measures("wall") and not isolating_layer(baseline.wall):
        (native,) = kind.target.workspace.run([kind.trial(baseline, slot)])
        uses = with_predictions(kind.builder, cell.wall, sighting, native.steps[-1].wall)
    checked = replace(
        cell,
        libraries=uses,
        verified=cell.verified and not any(use.gaps for use in uses),
        must_run_apart="its library runs in a process of its own",
    )
    return Batch([checked], cautions=list(cautions_of(sighting, cell.wall.name)))


def check_library_use(kind: Kind[Any], cells: Sequence[AnyCell]) -> Batch[AnyCell, CellKey]:
    """A cell whose libraries were never called is skipped, so that it cannot read as free."""
    batch: Batch[AnyCell, CellKey] = Batch()
    for group in by_point(cells):
        for cell in group:
            is_walled = kind.is_foreign and isolating_layer(cell.wall)
            batch += _check(kind, cell, group[0]) if is_walled else Batch([cell])
    messages = {caution.message: caution for caution in batch.cautions}
    return replace(batch, cautions=list(messages.values()))
