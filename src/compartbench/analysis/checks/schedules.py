"""Where turns and rounds run apart disagree."""

from collections.abc import Iterator

from compartbench.analysis.checks import some_of
from compartbench.analysis.model import Analysis
from compartbench.results.model import Caution


def check(analysis: Analysis) -> Iterator[Caution]:
    cases = [
        f"{analysis.name(cell)} under {cell.mechanism}, {apart.ratio:.3g} times apart and "
        f"{apart.overruled.ratio:.3g} in turns"
        for cell in analysis.cells
        if (apart := cell.versus_baseline) and apart.overruled and not cell.info.rate_of
        if cell.metric in analysis.manifest.experiments[cell.experiment].tested
    ]
    if cases:
        yield Caution(
            code="schedules-disagree",
            message=f"The two schedules disagree, so rounds run apart decide: {some_of(cases)}. "
            "Programs that take turns share a core's caches.",
        )
