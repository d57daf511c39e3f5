"""Times that no machine would give, as when microseconds stand under a heading of milliseconds."""

from collections.abc import Iterator

from compartbench.analysis.model import Analysis, Cell
from compartbench.results.model import Caution
from compartbench.units import show

# Bytes a second: more than one core gets from its first cache, and from main memory.
FASTEST = 2e12
FASTEST_BEYOND_CACHES = 2e11
BEYOND_CACHES = 64 << 20
# Far less than any machine copies within its memory, after a millisecond to get going.
SLOWEST = 1e7
LATENCY = 1e6
# Units lie a thousand apart.
UNIT_APART = 300


def _files(analysis: Analysis, cell: Cell) -> list[str]:
    """The imported files of a cell, where a heading gave the unit."""
    files = analysis.manifest.study.get("files", [])
    return [
        f["file"] for f in files if (f["label"], f["kind"]) == (cell.mechanism, cell.experiment)
    ]


def _rate(analysis: Analysis, cell: Cell) -> str | None:
    size = cell.params.get(cell.info.moves or "")
    if not isinstance(size, int | float) or size <= 0 or cell.median <= 0:
        return None
    rate = size * 1e9 / cell.median
    slowed = {"emulated", "modelled"} & set(analysis.labels(cell.mechanism))
    in_memory = analysis.shows(cell, "copy-in-memory")
    too_slow = in_memory and cell.median > LATENCY + size * 1e9 / SLOWEST
    too_fast = rate > (FASTEST_BEYOND_CACHES if size >= BEYOND_CACHES else FASTEST)
    if too_fast or (too_slow and not slowed):
        return f"moves {show(rate, 'B/s')}, which is implausibly {'fast' if too_fast else 'slow'}"
    return None


def _scale(analysis: Analysis, cell: Cell) -> str | None:
    """Needs no size: a factor of about a thousand between files is itself the sign."""
    files, base = _files(analysis, cell), analysis.figures[cell.figure][0]
    if not files or not analysis.is_headline(cell) or analysis.shows(cell, "allocation"):
        return None
    low, high = sorted((cell.median, base.median))
    if high > UNIT_APART * low > 0 and not _rate(analysis, base):
        return (
            f"takes {show(cell.median, 'ns')}, and {show(base.median, 'ns')} under {base.mechanism}"
        )
    return None


def _mixed(analysis: Analysis, cell: Cell) -> str | None:
    ordered = sorted(cell.values) if len(_files(analysis, cell)) > 1 else [0.0]
    low, high = ordered[len(ordered) // 10], ordered[-1 - len(ordered) // 10]
    if high > UNIT_APART * low > 0:
        return f"has one group of times near {show(low, 'ns')} and one near {show(high, 'ns')}"
    return None


def check(analysis: Analysis) -> Iterator[Caution]:
    warned = set()
    for sign in (_mixed, _rate, _scale):
        for cell in analysis.cells:
            source = (cell.experiment, cell.mechanism)
            if cell.unit != "ns" or source in warned or not (finding := sign(analysis, cell)):
                continue
            warned.add(source)
            files = _files(analysis, cell)
            advice = (
                f"The heading of {' or '.join(files)} may give the wrong unit. If so, import again "
                f"with the right one, as in --unit {files[0] if len(files) == 1 else 'FILE'}=us."
                if files
                else "Check its unit, and that the work was really done."
            )
            message = f"{analysis.name(cell)} under {cell.mechanism} {finding}. {advice}"
            yield Caution(code="implausible-unit", message=message)
