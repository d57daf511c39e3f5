"""The machine's facts, each with its command, beside those of the paper's machine."""

from collections.abc import Iterator

from compartbench.definitions import Definition, OneOrMore, validate
from compartbench.paper.layout import Item
from compartbench.paper.sources import Paper
from compartbench.report.document import Block, Paragraph, Table, Toned
from compartbench.report.paper import wording


class Options(Definition):
    # By the title of a row, the facts that may fill it.
    facts: dict[str, OneOrMore[str]]


def blocks(paper: Paper, item: Item) -> Iterator[Block]:
    options = validate(Options, item.options, f"{paper.path}: {item.name}")
    for title in item.published.keys() - options.facts.keys():
        raise ValueError(f"it has published values for '{title}', but no such row")
    known = next((each.manifest.facts for each in paper.analyses if each.manifest.facts), [])
    facts = {fact.name: fact for fact in known}
    rows: list[list[str | Toned]] = []
    for title, names in options.facts.items():
        fact = next((facts[name] for name in names if name in facts), None)
        theirs = Toned(", ".join(map(str, item.published.get(title, ["-"]))), "muted")
        rows.append([title, fact.value if fact else "-", theirs, fact.command if fact else "-"])
    columns = [item.heading, "Here", f"Published: {paper.layout.credit}", "Command"]
    yield Table(wording.caption(item), columns, rows)
    if not facts:
        yield Paragraph("Not measured here: these folders hold no facts of a machine.", "unsure")
