"""How busy the machine was with other work during a run."""

from collections.abc import Sequence
from statistics import fmean

BUSY = 0.9


def mean_other_tasks(runnable: Sequence[float]) -> float:
    """From each round's count. Zero if the tasks are too few to matter, or the rounds to tell."""
    others = fmean(runnable) if len(runnable) > 2 else 0
    return others if others > BUSY else 0
