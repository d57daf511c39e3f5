"""The table and its notes, for a page and for a terminal."""

from collections.abc import Iterator, Sequence

from compartbench.analysis.error_table import Comparisons, Row
from compartbench.mechanisms.defending import EMULATED
from compartbench.report import phrases
from compartbench.report.document import Block, Bullets, Paragraph, Table, Toned
from compartbench.report.error_table import cells
from compartbench.study.error_table import ErrorTable, PublishedRow

Line = list[str | Toned]
_KEY = {
    "yes": "every probe of the class was stopped",
    "k/n": "k of its n probes were",
    "%": "the share of repeated tries that were",
    "*": "stopped after the access, but before the next system call",
    "?": "some probes were not judged, or the cost is within the noise",
    "part": "documented for some such errors",
    "opt": "an option that is off by default",
}


def _is_joined(table: Comparisons) -> bool:
    return len({row.run for row in table.rows}) > 1


def _name(table: Comparisons, row: Row) -> str:
    name = row.analysis.titled(row.mechanism)
    return f"{row.run}: {name}" if _is_joined(table) else name


def _measured(table: Comparisons, row: Row, is_narrow: bool) -> Line:
    name, price, margin = _name(table, row), row.price, row.analysis.manifest.margin
    time = cells.cost_cell(price.time if price else None, margin, 2)
    memory = cells.cost_cell(price.memory if price else None, max(margin, cells.MEMORY_MARGIN), 1)
    if is_narrow and row.labels == [EMULATED] and not _is_joined(table):
        name, time = row.mechanism, Toned("emul.", "muted")
    shares = [cells.share_cell(each, "" if is_narrow else "%") for each in row.shares.values()]
    stops = [cells.stops_cell(each, row.is_by_chance) for each in row.stops.values()]
    return [name, *stops, time, memory, *shares]


def _published(layout: ErrorTable, row: PublishedRow, is_narrow: bool) -> Line:
    words = (row.stops.get(each.name) for each in layout.classes)
    stops = [Toned(word, "") if word else cells.NOTHING for word in words]
    ends = (row.shares.get(each.name, []) for each in layout.advisories)
    shares = [cells.published_share(each, "" if is_narrow else "%") for each in ends]
    return [f"{row.name} (published, not measured)", *stops, *[cells.NOTHING] * 2, *shares]


def main_table(table: Comparisons, is_narrow: bool = False) -> Table:
    layout = table.layout
    if is_narrow:
        classes = [each.short for each in layout.classes]
        numbers = ["Time", "Mem", *(f"{each.short or each.name} %" for each in layout.advisories)]
    else:
        classes = [each.name for each in layout.classes]
        numbers = ["Time", "Memory", *(each.name for each in layout.advisories)]
    rows = [_measured(table, row, is_narrow) for row in table.rows]
    rows += [_published(layout, row, is_narrow) for row in layout.published]
    columns = ["Mechanism", *classes, *numbers]
    return Table(layout.title, columns, rows, numeric=range(1, len(columns)), dense=True)


def _key(table: Comparisons) -> str:
    """Only of what the table holds."""
    count = len(table.layout.classes)
    rows = main_table(table).rows
    stops = [str(cell) for row in rows for cell in row[1 : 1 + count]]
    used = {word for word in _KEY for text in stops if word.strip("kn") in text}
    used |= {"?" for row in rows for cell in row[1:] if "?" in str(cell)}
    return "; ".join(f"{word}: {meaning}" for word, meaning in _KEY.items() if word in used) + "."


def _grouped(table: Comparisons, facts: Sequence[tuple[Row, str]], usual: str) -> list[str]:
    """Such as `clang for cfi and scudo`, for each fact but the usual one."""
    names: dict[str, list[str]] = {}
    for row, fact in facts:
        if fact != usual:
            name = f"{row.run}: {row.mechanism}" if _is_joined(table) else row.mechanism
            names.setdefault(fact, []).append(name)
    return [f"{fact} for {phrases.listing(members)}" for fact, members in names.items()]


def _cost_note(table: Comparisons) -> str:
    priced = [(row, row.price) for row in table.rows if row.price]
    sentences = []
    if priced:
        workloads = [(row, phrases.listing(price.workloads)) for row, price in priced]
        others = "; ".join(_grouped(table, workloads, workloads[0][1]))
        on = f"{workloads[0][1]} ({others})" if others else workloads[0][1]
        baselines = phrases.listing([*dict.fromkeys(r.analysis.baseline for r, _ in priced)], "or")
        plain = [
            (row, each.against) for row, each in priced if each.against != row.analysis.baseline
        ]
        builds = "; ".join(_grouped(table, plain, ""))
        to = f"{baselines} in the same run" if _is_joined(table) else baselines
        to += f", or to the same build without the defence ({builds})" if builds else ""
        sentences.append(f"Time and memory are geometric means over {on}, as ratios to {to}.")
    if any(EMULATED in row.labels for row in table.rows):
        sentences.append("Emulated mechanisms are not timed.")
    if any(not row.price and EMULATED not in row.labels for row in table.rows):
        sentences.append("There is no cost where no workload ran, or where its work differed.")
    return " ".join(sentences)


def _share_note(table: Comparisons) -> str:
    lists = table.layout.advisories
    counts = phrases.listing([f"{each.total} in {each.name}" for each in lists])
    most = phrases.listing([f"{cells.whole_percent(each)}%" for each in table.ceilings.values()])
    sources = "; ".join(dict.fromkeys(each.source for each in lists if each.source))
    return (
        f"The shares of past vulnerabilities ({counts}) are estimates: one that was judged to be "
        "within the reach of memory safety counts by how often the probes of its CWEs were "
        f"stopped. Stopping every probe would give {most}."
    ) + (f" Counts and judgements: {sources}." if sources else "")


def _legend(layout: ErrorTable, is_narrow: bool) -> str:
    named = ((c.short if is_narrow else c.name, c.description or c.name) for c in layout.classes)
    return "; ".join(f"{name}: {meaning}" for name, meaning in named) + "."


def notes(table: Comparisons, is_narrow: bool = False) -> list[str]:
    layout = table.layout
    said = [_legend(layout, is_narrow), _key(table), _cost_note(table)]
    said += [_share_note(table)] if layout.advisories else []
    said += [f"{each.name}, as published: {each.source}" for each in layout.published]
    return [each for each in said if each.strip(".")]


def for_terminal(table: Comparisons) -> Iterator[Block]:
    yield main_table(table, is_narrow=True)
    yield Bullets(notes(table, is_narrow=True))
    yield Paragraph("")


def for_page(table: Comparisons) -> Iterator[Block]:
    yield main_table(table)
    yield from (Paragraph(text, "muted") for text in notes(table))


def every_probe(table: Comparisons) -> Table:
    rows = [row for row in table.rows if any(each.judged for each in row.stops.values())]
    lines: list[Line] = []
    for of in table.layout.classes:
        for probe in of.probes:
            line: Line = [f"{of.name}: {probe}"]
            for stops in (row.stops[of.name] for row in rows):
                results = [cells.probe_cell(each) for each in stops.judged if each.probe == probe]
                line += results or [Toned("?", "unsure") if probe in stops.unjudged else "n/a"]
            lines.append(line)
    caption = "Whether each probe was stopped (n/a: it fails with no protection too)"
    return Table(caption, ["Probe", *(_name(table, row) for row in rows)], lines, folded=True)


def every_cost(table: Comparisons) -> Table:
    lines = [
        [
            _name(table, row),
            price.against,
            ", ".join(price.workloads),
            *(f(c) for c in (price.time, price.memory) for f in (phrases.ratio, phrases.interval)),
        ]
        for row in table.rows
        if (price := row.price) and price.against != row.mechanism
    ]
    columns = ["Mechanism", "Beside", "On", "Time", "95% interval", "Memory", "95% interval"]
    return Table("The costs, with their intervals", columns, lines, range(3, 7), folded=True)
