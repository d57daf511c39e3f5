"""An import of several runs, where it is analysed as one."""

from collections.abc import Iterator

from compartbench.analysis.model import Analysis
from compartbench.results.model import Caution


def check(analysis: Analysis) -> Iterator[Caution]:
    if len(analysis.run.parts()) > 1:
        message = (
            f"Several runs are here compared with one baseline, {analysis.baseline}, so a ratio "
            "includes any difference between their machines. To avoid that, import each apart."
        )
        yield Caution(code="several-runs", message=message)
