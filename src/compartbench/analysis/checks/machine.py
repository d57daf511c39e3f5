"""What else the machine was doing."""

from collections.abc import Iterator

from compartbench.analysis import crowding
from compartbench.analysis.model import Analysis
from compartbench.results.model import Caution

STOLEN_SHARE = 0.05
# The kernel counts stolen time in hundredths of a second.
LEAST_STOLEN = 0.1


def check(analysis: Analysis) -> Iterator[Caution]:
    if analysis.swapped:
        message = f"The machine swapped {analysis.swapped:,} pages while it measured."
        yield Caution(code="swapping", message=message)
    if others := crowding.other_tasks(analysis):
        message = f"The machine was loaded: on average {others:.1f} other tasks were running."
        if crowding.doubt(analysis):
            message += (
                " They outnumbered the free cores, so elapsed times that ran apart get wider "
                "intervals, which only a quieter machine narrows."
            )
        yield Caution(code="loaded", message=message)
    if analysis.stolen > max(STOLEN_SHARE * analysis.seconds, LEAST_STOLEN):
        message = (
            f"The hypervisor withheld {analysis.stolen:.1f} s of processor time during "
            f"{analysis.seconds:.1f} s of rounds. Times are too long, most of all where a "
            "process sleeps and wakes."
        )
        yield Caution(code="stolen-time", message=message)
