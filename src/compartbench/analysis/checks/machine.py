"""What else the machine was doing."""

from collections.abc import Iterator
from statistics import fmean

from compartbench.analysis.model import Analysis
from compartbench.results.model import Caution

BUSY = 0.9


def check(analysis: Analysis) -> Iterator[Caution]:
    if analysis.swapped:
        message = f"The machine swapped {analysis.swapped:,} pages while it measured."
        yield Caution(code="swapping", message=message)
    if len(analysis.runnable) > 2 and (others := fmean(analysis.runnable)) > BUSY:
        message = f"The machine was loaded: on average {others:.1f} other tasks were running."
        yield Caution(code="loaded", message=message)
