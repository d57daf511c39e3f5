"""What a ratio of elapsed times is worth when there were more tasks than cores.

The scheduler does not treat all alike: a sandbox with threads of its own, or one that starts its
program later, may get the core sooner. More rounds do not average that out.
"""

import math
from dataclasses import replace

from compartbench.analysis.model import Analysis, Cell
from compartbench.analysis.statistics import Comparison
from compartbench.results.load import mean_other_tasks

# The standard error for each unit of log(tasks / cores). docs/statistics.md has its origin.
UNFAIRNESS = 0.15


def other_tasks(analysis: Analysis) -> float:
    """How many were running on average, or zero if that is too few to matter."""
    return mean_other_tasks(analysis.runnable)


def doubt(analysis: Analysis) -> float:
    cores = analysis.manifest.cores
    return UNFAIRNESS * math.log(max(1, (other_tasks(analysis) + 1) / cores)) if cores else 0


def _is_elapsed(cell: Cell) -> bool:
    is_time_or_rate = cell.unit == "ns" or cell.unit.endswith("/s")
    return is_time_or_rate and cell.info.source in ("program", "wall")


def doubt_of(analysis: Analysis, cell: Cell) -> float:
    return doubt(analysis) if _is_elapsed(cell) else 0


def allowing_for_crowding(analysis: Analysis, cell: Cell, apart: Comparison) -> Comparison:
    if apart.error is None or not (added := doubt_of(analysis, cell)):
        return apart
    return replace(apart, error=math.hypot(apart.error, added), is_crowded=True)
