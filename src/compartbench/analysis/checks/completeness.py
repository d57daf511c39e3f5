"""What the run lacks."""

from collections.abc import Iterator

from compartbench.analysis.checks import some_of
from compartbench.analysis.model import Analysis
from compartbench.analysis.statistics import FEWEST_FOR_VERDICT
from compartbench.results.folder import PROBES, SAMPLES
from compartbench.results.model import Caution


def check(analysis: Analysis) -> Iterator[Caution]:
    manifest = analysis.manifest
    for record, count in analysis.failures:
        where = f"{manifest.label(record.experiment, record.params)} under {record.mechanism}"
        times = "once" if count == 1 else f"{count} times"
        yield Caution(
            code=record.status, message=f"{where} gave no sample {times}: {record.detail}"
        )
    if manifest.definitions and manifest.stopped in (None, "interrupted"):
        message = "The run was cut short. `compartbench run --resume` goes on with it."
        yield Caution(code="unfinished", message=message)
    for name, found in ((SAMPLES, analysis.rounds), (PROBES, len(analysis.probes))):
        if found < manifest.lines.get(name, 0):
            message = (
                f"{name} has {found:,} of the {manifest.lines[name]:,} lines that the run wrote."
            )
            yield Caution(code="damaged", message=message)
    # Some side figures, such as a monitor's share of a call, exist under one mechanism only.
    alone = [
        first.experiment
        for first, *_ in analysis.figures.values()
        if first.mechanism != analysis.baseline and analysis.is_headline(first)
    ]
    if alone and manifest.paired:
        message = "The baseline has no samples of some figures, so they have no ratio to it"
        yield Caution(code="no-baseline", message=f"{message}: {some_of(alone)}.")
    if manifest.quick:
        message = "This is a --quick run, with fewer and shorter samples. Do not publish it."
        yield Caution(code="quick", message=message)
    few = [
        cell.experiment
        for cell in analysis.cells
        if cell.versus_baseline and not cell.versus_baseline.verdict and analysis.is_headline(cell)
    ]
    if few:
        message = (
            f"With fewer than {FEWEST_FOR_VERDICT} samples there is no verdict: {some_of(few)}."
        )
        yield Caution(code="few-rounds", message=message)
    if analysis.outliers_dropped:
        count = sum(cell.outliers for cell in analysis.cells if not cell.info.rate_of)
        message = f"{count:,} outliers (rule: {analysis.outlier_rule}) were removed on request."
        yield Caution(code="outliers-removed", message=message)
