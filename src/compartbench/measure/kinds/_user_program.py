"""What the kinds that run the user's own command share."""

from collections.abc import Sequence

from compartbench.batch import Batch
from compartbench.building.builder import Builder
from compartbench.building.user_program import UserProgram
from compartbench.confine.fitting import fit_program
from compartbench.measure.model import ReadyCell, WantedCell
from compartbench.results.model import CellKey


def with_program(
    builder: Builder, cells: Sequence[WantedCell], program: UserProgram
) -> Batch[ReadyCell[str], CellKey]:
    """Each cell's state is the path of the program, as built for its wall."""
    fitted = fit_program(builder, [cell.wall for cell in cells], program)
    programs = {each.wall: each for each in fitted.ready}
    ready, skipped = [], {}
    for cell in cells:
        if found := programs.get(cell.wall.name):
            ready.append(cell.ready(found.path, verified=found.verified))
        else:
            skipped[cell.key] = fitted.skipped[cell.wall.name]
    return Batch(ready, skipped, cautions=fitted.cautions)
