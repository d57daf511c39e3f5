"""Assessments as blocks, for their own commands and for a joined report."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePath

from matplotlib.figure import Figure as Canvas

from compartbench.report.canvas import COLOURS, new_canvas
from compartbench.report.document import Block, Figure, Heading, Paragraph, Table
from compartbench.results.assessments import AdvisoryFile, Counts, Effort, Port
from compartbench.units import three_digits

_COLUMNS = ("Advisories", "In full", "Mitigated", "With compartments")


def percent(count: int, total: int) -> str:
    """Halves go up, as in print: 2 of 16 is 13%."""
    return f"{(200 * count + total) // (2 * total)}%"


def _range(low: int, high: int, total: int) -> str:
    if low == high:
        return f"{low} ({percent(low, total)})"
    return f"{low} to {high} ({percent(low, total)} to {percent(high, total)})"


def _cells(name: str, counts: Counts) -> list[str]:
    gained = counts.with_compartments - counts.possible
    compartments = _range(counts.certain + gained, counts.with_compartments, counts.total)
    if counts.crash_not_assessed:
        compartments += f"; {counts.crash_not_assessed} not assessed"
    return [
        name,
        str(counts.total),
        _range(counts.fully, counts.fully, counts.total),
        _range(counts.certain, counts.possible, counts.total),
        compartments,
    ]


def _counts(caption: str, first: str, groups: Mapping[str, Counts], folded: bool = False) -> Table:
    rows = [_cells(name, counts) for name, counts in groups.items()]
    return Table(caption, (first, *_COLUMNS), rows, numeric=range(1, 5), folded=folded)


def _draw(files: Sequence[AdvisoryFile]) -> Canvas:
    canvas = new_canvas(1.1 + 0.35 * len(files))
    axes = canvas.subplots()
    starts = [0.0] * len(files)
    for count, label, colour in (
        ("fully", "in full", COLOURS[0]),
        ("certain", "in part", COLOURS[4]),
        ("possible", "probably", COLOURS[1]),
        ("with_compartments", "by a restartable compartment", COLOURS[2]),
    ):
        ends = [100 * getattr(file, count) / file.total for file in files]
        widths = [end - start for start, end in zip(starts, ends, strict=True)]
        axes.barh(range(len(files)), widths, 0.6, left=starts, label=label, color=colour)
        starts = ends
    axes.set_yticks(range(len(files)), [file.file[-40:] for file in files])
    axes.invert_yaxis()
    axes.set(xlim=(0, 100), xlabel="Advisories mitigated (%)")
    axes.grid(axis="x")
    canvas.legend(loc="outside upper center", ncols=4)
    return canvas


def _estimates(file: AdvisoryFile) -> Iterator[Block]:
    yield Table(
        f"{file.file}: estimated share that each mechanism contains",
        ("Mechanism", "Estimate", "Advisories probed", "CWEs contained", "In part"),
        [
            (
                each.mechanism + (f" ({', '.join(each.labels)})" if each.labels else ""),
                _range(each.low, each.high, file.total),
                f"{each.probed} of {file.total}",
                ", ".join(map(str, each.contained_cwes)) or "none",
                ", ".join(map(str, each.partly_contained_cwes)) or "none",
            )
            for each in file.estimates
        ],
        numeric=(1, 2),
    )
    uncovered = ", ".join(map(str, file.uncovered_cwes)) or "none"
    yield Paragraph(
        "This is an estimate: a probe stands for a class of fault, not for the vulnerability "
        "itself. The range runs from advisories for which every probe of every CWE was "
        "contained, to those for which at least one probe was. "
        f"CWEs that no probe covers, and that never count: {uncovered}.",
        "muted",
    )


def advisory_blocks(files: Sequence[AdvisoryFile]) -> Iterator[Block]:
    names = [PurePath(file.file).name for file in files]
    if len(set(names)) == len(names):
        files = [file.model_copy(update={"file": PurePath(file.file).name}) for file in files]
    yield Heading("Past vulnerabilities")
    rows = [_cells(file.file, file) for file in files]
    yield Table("Share mitigated", ("File", *_COLUMNS), rows, numeric=range(1, 5))
    yield Paragraph(
        "The verdicts are the files' own. A range runs from what memory safety certainly "
        "mitigates, in full or in part, to what it probably does. The share with compartments "
        "assumes that crashing code can be put in a restartable compartment, which may take "
        "re-engineering. A denial of service that is not assessed does not count towards it. "
        "An advisory with several threats or CWEs is counted under each.",
        "muted",
    )
    yield Figure("Share of past vulnerabilities mitigated", lambda: _draw(files))
    for file in files:
        yield Heading(file.file, 3)
        yield _counts(f"{file.file}: by threat", "Threat", file.by_threat)
        yield _counts(f"{file.file}: by CWE", "CWE", file.by_cwe, True)
        if file.excluded:
            excluded = [(each.id, str(each.line), each.reason) for each in file.excluded]
            yield Table(f"{file.file}: excluded", ("Advisory", "Line", "Reason"), excluded, (1,))
        if file.estimates:
            yield from _estimates(file)


def small_percent(count: int, total: int) -> str:
    return f"{three_digits(100 * count / total)}%" if total else "-"


def _effort(name: str, part: str, efforts: Sequence[Effort]) -> list[str]:
    lines, all_lines, files, all_files = (
        sum(getattr(effort, field) for effort in efforts)
        for field in ("lines_changed", "lines_total", "files_changed", "files_total")
    )
    return [
        name,
        part,
        f"{lines:,} of {all_lines:,}",
        small_percent(lines, all_lines),
        f"{files:,} of {all_files:,}",
        small_percent(files, all_files),
    ]


def port_blocks(ports: Sequence[Port]) -> Iterator[Block]:
    groups = [(f"{port.repository} {port.range}", [port]) for port in ports]
    rows = [
        _effort(name, part, [getattr(port, part) for port in members])
        for name, members in groups + ([("In all", list(ports))] if len(ports) > 1 else [])
        for part in ("source", "tests")
    ]
    yield Heading("Porting effort")
    columns = ("Repository", "Part", "Lines changed", "Share", "Files changed", "Share")
    yield Table("Code changed by the port", columns, rows, numeric=range(2, 6))
    versions = ", ".join(sorted({port.cloc for port in ports}))
    yield Paragraph(
        f"Lines of code added, removed or modified, as cloc {versions} counts them, against the "
        "totals of the ported tree. Comments, blank lines and moved files do not count.",
        "muted",
    )
    for port in ports:
        if names := port.not_counted:
            more = f" and {len(names) - 5:,} more" if len(names) > 5 else ""
            yield Paragraph(
                f"Changed in {port.repository}, but in no language that cloc knows: "
                f"{', '.join(names[:5])}{more}.",
                "muted",
            )
