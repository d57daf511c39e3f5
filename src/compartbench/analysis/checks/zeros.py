"""Figures that have no ratio, because one side is zero throughout."""

from collections.abc import Iterator

from compartbench.analysis.checks import some_of
from compartbench.analysis.model import Analysis
from compartbench.results.model import Caution
from compartbench.units import show


def check(analysis: Analysis) -> Iterator[Caution]:
    # An import names no headline, so any of its figures may be the one that matters.
    is_import = analysis.manifest.provenance != "measured"
    cases = [
        f"{analysis.name(cell)} under {cell.mechanism}, a mean of {show(cell.mean, cell.unit)} "
        f"against {show(base.mean, cell.unit)}"
        for base, *others in analysis.figures.values()
        if base.mechanism == analysis.baseline and (is_import or analysis.is_headline(base))
        for cell in others
        if cell.values.any() != base.values.any()
    ]
    if cases:
        message = "One side is zero in every sample, so there is no ratio and no verdict"
        yield Caution(code="zero", message=f"{message}: {some_of(cases)}.")
