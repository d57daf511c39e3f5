"""Assessments as blocks, for their own commands and for a joined report."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePath

from compartbench.report import assessment_plots as plots
from compartbench.report.document import Block, Heading, Paragraph, Table
from compartbench.results.assessments import PARTS, AdvisoryFile, Counts, Effort, Port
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


def weakness_table(caption: str, file: AdvisoryFile) -> Table:
    assigned = sum(group.total for group in file.cwe_groups.values())
    rows = [
        [
            name,
            ", ".join(map(str, group.cwes)),
            f"{group.total} ({percent(group.total, assigned)})",
            _range(group.certain, group.possible, group.total),
        ]
        for name, group in file.cwe_groups.items()
    ]
    return Table(caption, ("Weakness", "CWEs", "Assigned", "Mitigated"), rows, numeric=(2, 3))


def threat_table(caption: str, file: AdvisoryFile, folded: bool = False) -> Table:
    return _counts(caption, "Threat", file.by_threat, folded)


def advisory_list(caption: str, file: AdvisoryFile, folded: bool = False) -> Table:
    rows = [
        [
            each.id,
            each.date or "-",
            each.severity or "-",
            ", ".join(each.threats) or "-",
            ", ".join(map(str, each.cwes)) or "-",
            each.verdict + "; only a crash" * bool(each.crash_only and each.verdict == "none"),
        ]
        for each in file.advisories
    ]
    columns = ("Advisory", "Date", "Severity", "Threat", "CWE", "Memory safety")
    return Table(caption, columns, rows, folded=folded)


def with_short_names(files: Sequence[AdvisoryFile]) -> Sequence[AdvisoryFile]:
    names = [PurePath(file.file).name for file in files]
    if len(set(names)) < len(names):
        return files
    return [file.model_copy(update={"file": name}) for file, name in zip(files, names, strict=True)]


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
    files = with_short_names(files)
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
    yield plots.by_file("Share of past vulnerabilities mitigated", files)
    for file in files:
        yield Heading(file.file, 3)
        yield threat_table(f"{file.file}: by threat", file)
        if file.cwe_groups:
            yield weakness_table(
                f"{file.file}: share of each weakness among the CWEs assigned", file
            )
            yield plots.by_weakness(f"{file.file}: weaknesses", file)
        yield _counts(f"{file.file}: by CWE", "CWE", file.by_cwe, True)
        if file.advisories:
            yield advisory_list(f"{file.file}: each advisory", file, folded=True)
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


def port_table(caption: str, ports: Sequence[Port]) -> Table:
    """Build files and documents have a row only where a port changed some."""
    groups = [(f"{port.repository} {port.range}", [port]) for port in ports]
    rows = []
    for name, members in groups + ([("In all", list(ports))] if len(ports) > 1 else []):
        for part in PARTS:
            efforts = [port.parts[part] for port in members if part in port.parts]
            if part in ("source", "tests") or any(each.lines_changed for each in efforts):
                rows.append(_effort(name, part, efforts))
    columns = ("Repository", "Part", "Lines changed", "Share", "Files changed", "Share")
    return Table(caption, columns, rows, numeric=range(2, 6))


def changed_in(port: Port) -> plots.Changed:
    source = port.source
    return plots.Changed(
        f"{port.repository} {port.range}", source.lines_changed, source.lines_total
    )


def port_blocks(ports: Sequence[Port]) -> Iterator[Block]:
    yield Heading("Porting effort")
    yield port_table("Code changed by the port", ports)
    yield plots.by_port("Lines of source changed, and their share", list(map(changed_in, ports)))
    versions = ", ".join(sorted({port.cloc for port in ports}))
    yield Paragraph(
        f"Lines of code added, removed or modified, as cloc {versions} counts them, against the "
        "totals of the ported tree. Comments, blank lines and moved files do not count. "
        "Build files, and documents with data, are counted apart from the code.",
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
